// What an incident means for the equipment: what to suspect, and what suffers.

import { definitions, h } from "./dom.js";
import { pieceLinks } from "./equipment.js";
import { plain, sentence } from "./words.js";

export function reachCard(view, { causes, affected, rooms }, { suspects = [] }) {
  const parts = [...new Set(suspects.map((each) => sentence(plain(each.part))))];
  const pairs = [
    causes.length > 0 && ["Equipment", pieceLinks(view, "causes", causes)],
    parts.length > 0 && [parts.length > 1 ? "Suspects" : "Suspect", [h("strong", parts[0]), parts.length > 1 && `, or else ${parts.slice(1).join(", ").toLowerCase()}`]],
    affected.length > 0 && ["Affected", pieceLinks(view, "affected", affected)],
    parts.length > 0 && rooms.length > 0 && [affected.length ? "Also serves" : "Serves", pieceLinks(view, "rooms", rooms)],
  ].filter(Boolean);
  return pairs.length > 0 && h("section.card.reach", definitions(pairs));
}
