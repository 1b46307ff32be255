// The two kinds of algorithm, in words.

export const TASKS = { rating: "Predicts ratings", ranking: "Ranks items" };
