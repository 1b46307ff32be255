// What each metric is called, and which way is better.

import { percent } from "./format.js";

export const METRICS = {
  rmse: { label: "RMSE", lower: true, meaning: "The typical error of a predicted rating" },
  mae: { label: "MAE", lower: true, meaning: "The mean error of a predicted rating" },
  ndcg: { label: "NDCG", meaning: "How near the top of their list users' held-out likes come" },
  precision: { label: "Precision", meaning: "The share of a list that the user liked" },
  recall: { label: "Recall", meaning: "The share of a user's held-out likes in their list" },
  hit_ratio: { label: "Hit ratio", meaning: "The share of all held-out likes that were listed" },
  percentile_rank: {
    label: "Percentile rank",
    lower: true,
    meaning: "How far down the whole catalogue held-out likes come",
  },
  coverage: { label: "Coverage", meaning: "The share of the catalogue in anyone's list" },
};

export const metricValue = (value) => (value == null ? "–" : value.toFixed(4));
export const direction = (metric) => `${METRICS[metric].lower ? "lower" : "higher"} is better`;
export const describeMetric = (metric) => `${METRICS[metric].meaning}; ${direction(metric)}.`;
export const mainMetric = (measured) => ("rmse" in measured ? "rmse" : "ndcg");

/** A version's main metric beside its baseline's; undefined if it was not measured. */
export function accuracyOf({ validation }) {
  const metric = validation && mainMetric(validation);
  if (validation?.[metric] == null) return undefined;
  const [value, baseline] = [validation[metric], validation.baseline[metric]];
  const gain = METRICS[metric].lower ? baseline - value : value - baseline;
  const rival = metric === "rmse" ? "the baseline" : "listing popular items";
  const size = baseline ? `${percent(Math.abs(gain / baseline))} ` : "";
  const verdict = gain ? `${size}${gain > 0 ? "better" : "worse"} than` : "the same as";
  return { metric, value, baseline, gain, verdict: `${verdict} ${rival}` };
}
