"""Turns a run of held-back labels into one incident. A single odd label makes none."""

from msgspec import Struct

from quadwatch.detect.contract import SCORES
from quadwatch.detect.labels.authors import STRIKES_FADE_OVER, Reputation
from quadwatch.detect.labels.judge import Judgement
from quadwatch.detect.labels.room import Room
from quadwatch.domain.findings import Cause, Evidence, Finding, Recovery
from quadwatch.domain.kinds import Ending, Kind
from quadwatch.domain.labels import Label
from quadwatch.domain.names import parent, short
from quadwatch.domain.rows import Risk
from quadwatch.domain.times import DAY, HOUR

MEDIUM_FROM, HIGH_FROM = 2.5, 5.5  # strikes, which fade: three and six blatant lies in a short time
CROWD = 3  # names
MAX_NAMED = 5
OVER_AFTER = DAY  # a campaign that pauses for the night is still the same one
MAX_OPEN = 1_000
CHECK_LOGIN = "The broker vouches for that login. Check the room's sensors, then ask its holder or block it"
CHECK_NAME = "Anyone can send any name. Check the room's sensors, then who can publish on that topic"


class Campaigns(Struct):
    last_strike: dict[str, float] = {}  # by cause

    def note(
        self, label: Label, judgement: Judgement, author: Reputation, new_to: Room | None, now: float
    ) -> list[Finding]:
        """`new_to` is the room, if the author is a newcomer."""
        strikes, crowd_strikes = author.strike(judgement.score, now), 0.0
        if new_to:
            had_strikes = new_to.newcomers.strikes.add(0, now, STRIKES_FADE_OVER) > 0.1
            crowd_strikes = new_to.newcomers.strike(judgement.score, now)
            if judgement.is_held:
                earlier = [name for name in new_to.suspects if name != label.principal and had_strikes]
                new_to.suspects = [label.principal, *earlier][:MAX_NAMED]
        if not judgement.is_held:
            return []
        is_proven = label.principal_bound and strikes >= MEDIUM_FROM
        crowd = f"newcomers {parent(label.zone)}"
        if new_to and not is_proven and len(new_to.suspects) >= CROWD and crowd_strikes >= MEDIUM_FROM:
            who = f"several new names ({', '.join(new_to.suspects)})"
            return self._report(label, crowd, crowd, crowd_strikes, who, False, now)
        if strikes < MEDIUM_FROM:
            return []
        if is_proven:  # an incident of its own, since it may lead to a block
            cause, who = f"login {label.principal}", f"the login {label.principal}"
            return self._report(label, cause, None, strikes, who, True, now)
        cause, who = f"claim {label.principal}", f"someone using the name {label.principal}"
        return self._report(label, cause, crowd if new_to else None, strikes, who, False, now)

    def ended(self, now: float) -> list[Recovery]:
        if now % HOUR:
            return []
        over = [cause for cause, time in self.last_strike.items() if now - time >= OVER_AFTER]
        for cause in over:
            del self.last_strike[cause]
        return [Recovery(Cause(Kind.POISONING, cause), ending=Ending.NOT_AGAIN) for cause in over]

    def _report(
        self, label: Label, cause: str, crowd: str | None, strikes: float, who: str, bound: bool, now: float
    ) -> list[Finding]:
        if lasting := cause in self.last_strike or len(self.last_strike) < MAX_OPEN:
            self.last_strike[cause] = now
        risk: Risk = "high" if strikes >= HIGH_FROM else "medium"
        note = f"{label.principal} said {label.reason}"
        text = f"activity labels from {who} keep contradicting the room, and are ignored. The last was {label.reason}"
        finding = Finding(
            cause=Cause(Kind.POISONING, cause),
            groups=(crowd,) if crowd else (),
            kind=Kind.POISONING,
            risk=risk,
            score=SCORES[risk],
            summary=f"{short(label.device)}: {text}. {CHECK_LOGIN if bound else CHECK_NAME}",
            zone=label.zone,
            devices=(label.device,),
            evidence=(Evidence("labels", label.device, "activity", label.activity, note=note),),
            lasting=lasting,
            principal=label.principal,
            bound=bound,
        )
        return [finding]
