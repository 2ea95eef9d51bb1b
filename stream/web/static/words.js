// Times and amounts as people read them. Times are the viewer's own.

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {unknown} error Its message, as a sentence. */
export function sentence(error) {
  const message = error instanceof Error ? error.message : String(error);
  const text = /^\S+[./]\w/.test(message) ? message : capitalised(message); // not a file's name
  return /[.?!]$/.test(text) ? text : `${text}.`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/** @param {number} level_db */
export function level(level_db) {
  return `${Math.round(level_db)} dBFS`.replace("-", "−");
}

/** @param {number} seconds */
export function length(seconds) {
  const minutes = Math.round(seconds / 60);
  if (seconds < 59.5) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  if (minutes < 60) return `${minutes} min`;
  const rest = minutes % 60 ? ` ${minutes % 60} min` : "";
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h${rest}`;
  return `${Math.round(minutes / (24 * 60))} days`;
}

/** @param {number} seconds A position in a recording, as 1:05. */
export function position(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

/** @param {Intl.DateTimeFormatOptions} options */
function formatter(options) {
  const format = new Intl.DateTimeFormat(undefined, options);
  return (/** @type {string | number} */ time) => format.format(new Date(time));
}

export const clockTime = formatter({ timeStyle: "medium" });
export const hourAndMinute = formatter({ timeStyle: "short" });
export const dayAndMonth = formatter({ month: "short", day: "numeric" });
export const dateAndTime = formatter({ dateStyle: "medium", timeStyle: "short" });
const fullDate = formatter({ dateStyle: "full" });

/** @param {string} time "Today", "Yesterday", or the date. */
export function dayName(time) {
  const yesterday = new Date();
  yesterday.setDate(yesterday.getDate() - 1);
  const date = fullDate(time);
  if (date === fullDate(Date.now())) return "Today";
  return date === fullDate(yesterday.getTime()) ? "Yesterday" : date;
}

/** @param {string} time The time of day if it is today, and else the date too. */
export function briefTime(time) {
  return dayName(time) === "Today" ? hourAndMinute(time) : dateAndTime(time);
}

/** @param {string[]} names Of sources. Many are only counted. */
export function sourceNames(names) {
  if (names.length > 3) return counted(names.length, "source");
  return names.map((name) => `“${name}”`).join(", ");
}
