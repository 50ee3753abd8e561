// What an incident means for the equipment: what to suspect, and what suffers.

import { definitions, h } from "./dom.js";
import { pieceLinks } from "./equipment.js";
import { plain, sentence } from "./words.js";

export function reachCard(view, { causes, affected, rooms, spreads }, { suspects = [] }) {
  const parts = [...new Set(suspects.map((each) => sentence(plain(each.part))))];
  const plant = affected.filter((each) => !each.stands_for_room);
  const suffering = [...affected.filter((each) => each.stands_for_room), ...(spreads ? rooms : [])];
  const pairs = [
    causes.length > 0 && ["Equipment", pieceLinks(view, "causes", causes)],
    parts.length > 0 && [parts.length > 1 ? "Suspects" : "Suspect", [h("strong", parts[0]), parts.length > 1 && `, or else ${parts.slice(1).join(", ").toLowerCase()}`]],
    plant.length > 0 && ["Plant affected", pieceLinks(view, "plant", plant)],
    suffering.length > 0 && ["Rooms affected", pieceLinks(view, "affected", suffering, true)],
    !spreads && parts.length > 0 && rooms.length > 0 && [suffering.length ? "Also serves" : "Rooms served", pieceLinks(view, "rooms", rooms, true)],
  ].filter(Boolean);
  return pairs.length > 0 && h("section.card.reach", definitions(pairs));
}
