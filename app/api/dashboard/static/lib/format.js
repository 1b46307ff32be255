// Numbers, times and names as people read them.

const LOCALE = "en";
const formatter = (options) => new Intl.NumberFormat(LOCALE, options).format;
const SPANS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

export const count = formatter();
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
export const decimal = formatter({ maximumSignificantDigits: 4 });
export const score = formatter({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });
export const percent = formatter({ style: "percent", maximumSignificantDigits: 2 });
export const signed = formatter({ signDisplay: "exceptZero", maximumSignificantDigits: 2 });

export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const titleOf = (entry) => entry.title || entry.item;

export function duration(seconds) {
  if (seconds < 1) return `${Number((1000 * seconds).toPrecision(2))} ms`;
  return seconds < 120 ? `${Number(seconds.toFixed(1))} s` : `${Math.round(seconds / 60)} min`;
}

export function bytes(amount) {
  const step = Math.min(Math.floor(Math.log10(amount || 1) / 3), 3);
  return `${Number((amount / 1000 ** step).toPrecision(3))} ${["B", "kB", "MB", "GB"][step]}`;
}

export function date(instant, options = { dateStyle: "medium" }) {
  return new Date(instant).toLocaleString(LOCALE, { timeZone: "UTC", ...options });
}

export function ago(instant) {
  const seconds = (Date.now() - new Date(instant)) / 1000;
  const [unit, length] = SPANS.find(([, length]) => seconds >= length) ?? [];
  return unit ? `${counted(Math.floor(seconds / length), unit)} ago` : "just now";
}

/** Any JSON value, on one line. */
export function brief(value) {
  if (typeof value === "number") return Number.isInteger(value) ? count(value) : decimal(value);
  if (value === null) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "string") return value;
  const nested = (part) => (part && typeof part === "object" ? `(${brief(part)})` : brief(part));
  const parts = Array.isArray(value)
    ? value.map(nested)
    : Object.entries(value).map(([name, part]) => `${name}\u00a0${nested(part)}`);
  return parts.join(", ") || "–";
}
