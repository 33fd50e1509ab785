// The pass, as the page carries it.

import { byId } from "./dom.js";

const embedded = (id) => JSON.parse(byId(id).textContent);

const facts = embedded("facts");
export const ARMS = facts.arms;
export const DECIDING_ARM = ARMS.includes(facts.deciding_arm) ? facts.deciding_arm : ARMS.at(-1);
export const BY_PROOF = facts.by_proof;
export const INTEGRITY_CODES = new Set(facts.integrity_codes);

export const listings = embedded("listings").map((listing, index) => ({ ...listing, index }));
export const listingById = new Map(listings.map((listing) => [listing.id, listing]));

export const issueOf = (listing) => listing.task_hash || listing.index;
const byIssue = Map.groupBy(listings, issueOf);
export const attemptsAt = (listing) => byIssue.get(issueOf(listing));
export const HAS_RIVALS = byIssue.size < listings.length;

export const labelOf = ({ resolved }) => (resolved === null ? "" : resolved ? "resolved" : "unresolved");
export const scoreOf = ({ scores }, arm) => (Object.hasOwn(scores, arm) ? scores[arm] : null);
export const titleOf = ({ title, task, id }) => title || task || id;

const wholePageRead = new Promise((resolve) => {
  if (document.readyState !== "loading") resolve();
  document.addEventListener("DOMContentLoaded", resolve);
});

/** What an opened case adds to its listing. */
export async function detailOf({ index }) {
  // The browser has read all of one case once it has begun the next.
  if (!byId(`detail-${index + 1}`)) await wholePageRead;
  const detail = embedded(`detail-${index}`);
  if (typeof detail.excerpt === "string") detail.excerpt = await unpack(detail.excerpt);
  return detail;
}

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}
