"""What a page says when only a part of its incident is silenced."""

from support.console import Hook, Site

ROOMS = [f"campus/a/{number}/air" for number in range(5)]


def test_a_page_is_not_headed_by_a_silenced_room_which_is_told_when_its_silence_ends(tmp_path, broker):
    with Hook() as hook, Site(broker, tmp_path / "data", webhook=[hook.url]) as site:
        for room in ROOMS[:3]:  # a storm, so that the next two share an incident
            site.hear(room, {"heat": 51})
        silence = site.post("/silences", device=ROOMS[3], seconds=3600, reason="known")
        site.hear(ROOMS[3], {"heat": 90})
        site.hear(ROOMS[4], {"heat": 58})
        page = hook.wait(4)[3]
        assert page["devices"] == [ROOMS[4]] and "58" in page["summary"] and "90" not in page["summary"]
        assert site.get(f"/incidents/{page['id']}")["summary"] == page["summary"]
        site.api.delete(f"/silences/{silence['id']}").raise_for_status()
        later = hook.wait(5)[4]
        assert (later["id"], later["revision"]) == (page["id"], page["revision"] + 1) and "90" in later["summary"]
