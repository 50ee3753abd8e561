import { get, query } from "./api.js";
import { badge, chips, empty, h, heading, table } from "./dom.js";
import { pieceLink } from "./links.js";
import { number, plain, sentence } from "./words.js";

const PAGE = 50;
const PIECES_SHOWN = 24;

export const placeOf = ({ building, room, name }) => [building, !name.startsWith(room) && room].filter(Boolean).join(" ");

/** Pieces as small links in the colour of their state. `asRooms` names each by the room that it conditions, if that is known. */
export function pieceLinks(view, key, pieces, asRooms) {
  const [shown, more] = view.folded(key, pieces, PIECES_SHOWN);
  const isTwin = ({ name }) => shown.filter((each) => each.name === name).length > 1;
  const label = (each) => [each.name, isTwin(each) ? placeOf(each) : each.stands_for_room && !each.name.includes(each.room) && each.room].filter(Boolean).join(", ");
  const roomOf = ({ building, room }) => room && [building, room].filter(Boolean).join(" ");
  const asRoom = (each) => (pieces.filter((other) => roomOf(other) === roomOf(each)).length > 1 ? `${roomOf(each)}, ${each.name}` : roomOf(each));
  const link = (each) => h(`a.room.${each.state}`, { href: `#/equipment${query({ id: each.id })}`, title: `${each.id}: ${each.trouble ?? each.state}` }, asRooms && each.room ? asRoom(each) : label(each));
  return h(".pieces", shown.map(link), more);
}

export async function equipmentPage(view) {
  const list = await view.live(async () => {
    const { total, kinds, equipment } = await get("/equipment", { ...view.query, limit: PAGE });
    const [chosen, first, all] = [view.query.kind ?? "", Number(view.query.offset) || 0, Object.values(kinds).reduce((sum, each) => sum + each, 0)];
    const choices = Object.keys(kinds).sort().map((kind) => [kind, `${sentence(plain(kind))} ${number(kinds[kind])}`]);
    const row = (each) => [
      [pieceLink(each.id, each.name), h("p.muted.small", each.id)],
      badge(each.state),
      [sentence(plain(each.kind)), placeOf(each) && h("span.muted", ` · ${placeOf(each)}`)],
      each.incident && h("a.muted", { href: `#/incidents/${each.incident}` }, each.trouble),
    ];
    const nothing = view.query.search || chosen ? empty("No equipment matches.") : empty("No equipment is known yet.", ["Air handlers, boxes and plant are recognised by their points' names. ", h("a", { href: "#/setup" }, "Set-up"), " asks about the rest."]);
    return [
      (choices.length > 1 || chosen) && chips([["", `All ${number(all)}`], ...choices], chosen, (kind) => view.filter(list, { kind })),
      equipment.length ? table(["Equipment", "State", "Kind", "Trouble"], equipment.map(row), ".brief") : nothing,
      view.pager(PAGE, first + PAGE < total, `${number(first + 1)} to ${number(first + equipment.length)} of ${number(total)}`),
    ];
  });
  return [heading("Equipment", ["Those in trouble come first. ", h("a", { href: "#/setup" }, "Set-up"), " asks about points that are not understood."], view.searchBox(list, "search", "Search by name, kind or place")), list];
}
