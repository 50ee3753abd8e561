// The addresses of pages about one thing.

import { query } from "./api.js";
import { h } from "./dom.js";

export const deviceLink = (name, text = name) => h("a", { href: `#/devices${query({ name })}` }, text);
export const seriesLink = ({ device, attribute }, text = attribute, at) => h("a", { href: `#/devices${query({ name: device, attribute, at })}` }, text);
export const pieceLink = (id, text = id) => h("a", { href: `#/equipment${query({ id })}` }, text);
export const roomLink = (zone, text = zone) => h("a", { href: `#/room${query({ zone })}` }, text);
export const incidentLink = (id, text = `incident ${id}`) => h("a", { href: `#/incidents/${id}` }, text);
export const incidentsLink = (filters, text) => h("a", { href: `#/incidents${query(filters)}` }, text);
