"""Simulated raters who use the desk's routes as a browser does, outbox and all."""

import itertools
import random
import time
from contextlib import suppress
from typing import Any

import httpx

from benchmarks.kills.forks import PATIENCE_SECONDS

AnswerJson = dict[str, Any]  # as the desk sends it


def signed_in_client(url: str, link: str) -> httpx.Client:
    """An HTTP client that has signed in with the path of a personal link."""
    client = httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, verify=False, trust_env=False)
    client.get(link)
    return client


class HttpRater:
    """A simulated rater who keeps each answer in an outbox until it gets a receipt."""

    def __init__(self, url: str, link: str, pseudonym: str, seed: int) -> None:
        self.client, self._pseudonym = signed_in_client(url, link), pseudonym
        self._random, self._keys = (
            random.Random(seed),
            (f"key-{seed}-{n:04}" for n in itertools.count()),
        )
        self.outbox: list[AnswerJson] = []
        self.acknowledged: list[AnswerJson] = []

    def post(self, route: str, **body: object) -> httpx.Response:
        return self.client.post(f"/api/desk/{route}", json={"sender": self._pseudonym, **body})

    def answer(self) -> None:
        """Put random strengths for the next image in the outbox."""
        card = self.post("hand").raise_for_status().json()["images"][0]
        strengths = {key: self._random.randrange(11) / 10 for key in card["asks"]}
        self.outbox.append({"key": next(self._keys), "image": card["id"], "strengths": strengths})

    def send(self) -> None:
        reply = self.post("answers", answers=self.outbox).raise_for_status()
        if refusals := [each["refusal"] for each in reply.json()["receipts"] if each["refusal"]]:
            raise RuntimeError(f"An answer was refused: {refusals[0]}")
        self.acknowledged += self.outbox
        self.outbox = []

    def rate(self, total: int) -> None:
        """Go on until so many answers are acknowledged, or the server is gone."""
        with suppress(httpx.TransportError):
            while len(self.acknowledged) < total:
                if not self.outbox:
                    self.answer()
                self.send()

    def repeat(self, pause: float) -> None:
        """Give the last answer again. That adds a rating, and changes nothing that a job reads."""
        time.sleep(pause)
        last = self.acknowledged[-1]
        again = {"key": next(self._keys), "replaces": {"strengths": last["strengths"]}}
        self.outbox = self.outbox or [last | again]
        with suppress(httpx.TransportError):
            self.send()
