// The address holds what is shown: "#history?label=dog&since=7d", with "&event=ID" for a dialog.

export function currentAddress() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view: view || "live", params: new URLSearchParams(query.join("?")) };
}

/**
 * The current address with some parameters changed. An empty value removes one.
 * @param {Record<string, string>} changes
 */
export function addressWith(changes) {
  const { view, params } = currentAddress();
  for (const [name, value] of Object.entries({ event: "", ...changes })) {
    if (value) params.set(name, value);
    else params.delete(name);
  }
  return `#${view}?${params}`.replace(/\?$/, "");
}
