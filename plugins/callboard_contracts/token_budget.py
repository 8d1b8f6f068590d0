"""`token_budget` and `cost_budget`, which bind everything in a run that sends model requests.

A request reserves its prompt and its longest reply before it is sent. If that does not fit beside
the requests under way, it waits for them. Once it is alone it gets what is left, so a budget
makes a run go in turn before it refuses anything.
"""

from __future__ import annotations

import asyncio
import math
import re
import threading
from collections import OrderedDict
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from callboard import Context, Environment, RunLimitError, Setting
from callboard.middleware import ModelReply
from callboard_contracts.prices import PRICES, Prices

TOKEN_BUDGET = Setting.integer("token_budget")
COST_BUDGET = Setting.number("cost_budget")
BUDGET_SETTINGS = (TOKEN_BUDGET, COST_BUDGET, PRICES)

_BYTES_PER_TOKEN = 3
"""English has about four, and code and other scripts have fewer."""
_LONG_REPLY = 32_768
"""The tokens reserved for a reply that has no `max_tokens`."""
_MAX_SAMPLES = 1024


def estimate_tokens(*texts: str) -> int:
    """Estimate the tokens in some texts, erring on the high side."""
    return sum(len(text.encode(errors="replace")) for text in texts) // _BYTES_PER_TOKEN + 1


def budget_exceeded(message: str, fix: str) -> RunLimitError:
    """Build the error with which a budget ends a run. Every refusal comes from here."""
    return RunLimitError(message, fix=fix)


class _Amount(NamedTuple):
    tokens: float = 0
    dollars: float = 0

    def plus(self, other: _Amount, times: float = 1) -> _Amount:
        return _Amount(self.tokens + times * other.tokens, self.dollars + times * other.dollars)


@dataclass(frozen=True)
class Budget:
    """A run's limits, which are infinite if they are not set, and the prices to count by."""

    limit: _Amount
    prices: Prices

    @classmethod
    def read(cls, environment: Environment) -> Self:
        """Read the settings. An untrusted project may tighten the user's budget, not loosen it."""
        options = [o for table in environment.settings.tables_of("models") for o in table.options]
        # The other keys are for the models plugin to validate.
        declared = [*(Setting(o.name, "any", lambda _: True) for o in options), *BUDGET_SETTINGS]
        trusted, every = (
            environment.options("models", declared, trusted_only=only) for only in (True, False)
        )
        limits = (
            min(table.get(setting.name, math.inf) for table in (trusted, every))
            for setting in (TOKEN_BUDGET, COST_BUDGET)
        )
        prices: dict[str, Mapping[str, float]] = {}
        for option in (each for each in options if each.name == PRICES.name):
            is_trusted = not option.origin.in_project or option.value == trusted.get(PRICES.name)
            if is_trusted or COST_BUDGET.name not in trusted:
                prices |= option.value
        return cls(_Amount(*limits), Prices(environment, prices))


@dataclass
class _Ledger:
    """The reservations of one run, for as long as it has any in this process."""

    held: dict[Reservation, _Amount] = field(default_factory=dict)
    waiting: dict[Reservation, Future[None]] = field(default_factory=dict)
    spent: _Amount = field(default_factory=_Amount)
    """Kept here too, as a step on a worker knows the run's usage only as of its own start."""


# By a run's trace id. Plugins that do not know each other share them, from any thread.
_LOCK = threading.RLock()
_LEDGERS: dict[str, _Ledger] = {}
_SAMPLES: OrderedDict[tuple[str, str | None], tuple[int, int]] = OrderedDict()
"""A run's last prompt to a model: our estimate of its tokens, and the server's count."""


class Reservation:
    """One request's share of the budgets: `acquire` it, send, `settle`, and always `release`.

    Args:
        context: The calling agent's context.
        model: As `provider:name`, or None if that is not known.
        prompt_tokens: What `estimate_tokens` makes of the prompt.
        max_tokens: The request's own limit on the reply.
        server: The address that the request goes to, if that is known.
    """

    def __init__(
        self,
        context: Context,
        model: str | None,
        prompt_tokens: int,
        max_tokens: int | None = None,
        server: str | None = None,
    ) -> None:
        self._context, self._model, self._estimate = context, model, prompt_tokens
        self._budget, self._server = Budget.read(context.environment), server
        self._longest = max_tokens or _LONG_REPLY
        self._binds = min(self._budget.limit) < math.inf
        self._tightest = 0
        self.cap: int | None = None
        """The most tokens that the reply may have, if the budget leaves fewer than it could use."""

    async def acquire(self) -> None:
        """Wait until the request may be sent.

        Raises:
            RunLimitError: It does not fit even alone, or its cost cannot be known.
        """
        while self._binds and (turn := self._try()):
            await asyncio.wrap_future(turn)

    def check(self) -> None:
        """Raise as `acquire` does, but neither wait nor reserve."""
        if self._binds:
            self._cap_within(self._used())

    def settle(self, reply: ModelReply) -> ModelReply:
        """Price a reply, and return it as the run must count it."""
        cost = self._budget.prices.cost(self._model, reply.usage, self._server)
        usage = {name: reply.usage.get(name, 0) for name in ("input_tokens", "output_tokens")}
        with _LOCK:
            if ledger := _LEDGERS.get(self._context.trace_id):
                ledger.spent = self._used().plus(_Amount(sum(usage.values()), cost or 0))
                _SAMPLES[self._context.trace_id, self._model] = (
                    self._estimate,
                    usage["input_tokens"],
                )
                if len(_SAMPLES) > _MAX_SAMPLES:
                    _SAMPLES.popitem(last=False)
        return reply.replace(usage=usage, model=self._model, cost=cost)

    def release(self) -> None:
        """Give back what is reserved, and have the waiting requests try again."""
        with _LOCK:
            if (ledger := _LEDGERS.get(self._context.trace_id)) is None:
                return
            ledger.waiting.pop(self, None)
            if ledger.held.pop(self, None) is not None:
                for turn in ledger.waiting.values():
                    if not turn.done() and turn.set_running_or_notify_cancel():
                        turn.set_result(None)
            if not ledger.held and not ledger.waiting:
                del _LEDGERS[self._context.trace_id]

    def cut_error(self) -> RunLimitError:
        """Return the error for a reply that `cap` has stopped."""
        return self._refusal(f"{self._model} was stopped in mid-answer")

    def _try(self) -> Future[None] | None:
        """Reserve, or else return a future that is done once it is worth trying again."""
        with _LOCK:
            ledger = _LEDGERS.setdefault(self._context.trace_id, _Ledger())
            taken = self._used()
            cap = self._cap_within(taken)
            wanted = self._amount(self._prompt_range()[1], self._longest)
            for amount in (wanted, *ledger.held.values()):
                taken = taken.plus(amount)
            # A free model takes nothing from a cost budget, so it need not wait for it.
            parts = zip(wanted, taken, self._budget.limit, strict=True)
            if ledger.held and any(own and total > limit for own, total, limit in parts):
                turn = ledger.waiting[self] = Future[None]()
                return turn
            ledger.waiting.pop(self, None)
            ledger.held[self], self.cap = wanted, cap
            return None

    def _cap_within(self, used: _Amount) -> int | None:
        """Return how long a reply fits in what is left, or None for any. Raise if none does."""
        least, most = self._prompt_range()
        low, high = self._amount(least, 0), self._amount(most, 0)
        whole = self._amount(most, self._longest)
        caps = [math.inf, math.inf]
        for index, left in enumerate(self._budget.limit.plus(used, -1)):
            if left < math.inf and whole[index] > max(left, 0):
                per_token = (whole[index] - high[index]) / self._longest
                # Where only the lower estimate leaves room, the prompt is given a chance.
                room = max(left - high[index], (left - low[index]) / 2)
                caps[index] = room / per_token if per_token else math.copysign(math.inf, room)
        self._tightest = caps.index(cap := min(caps))
        if cap <= 0:
            raise self._refusal(f"its next prompt takes about {math.ceil(least):,} tokens or more")
        return max(int(cap), 1) if cap < self._longest else None

    def _prompt_range(self) -> tuple[float, float]:
        """Return the fewest and the most tokens to expect, going by the model's last count."""
        estimated, counted = _SAMPLES.get((self._context.trace_id, self._model), (0, 0))
        if (more := self._estimate - estimated) >= 0:
            return counted + more / 2, counted + more
        scaled = counted * self._estimate / estimated
        return scaled, max(scaled, min(counted, self._estimate))

    def _amount(self, prompt: float, reply: int) -> _Amount:
        if self._budget.limit.dollars == math.inf:
            return _Amount(prompt + reply)
        # At its dearest, the whole prompt is written to the cache.
        usage = dict.fromkeys(("input_tokens", "cache_write_tokens"), math.ceil(prompt))
        cost = self._budget.prices.cost(self._model, usage | {"output_tokens": reply}, self._server)
        if cost is None:
            model = self._model or f"the model of {self._context.agent.id}"
            example = f'{{ "{self._model or "acme:m"}" = {{ input = 1.0, output = 4.0 }} }}'
            raise budget_exceeded(
                f"The run has a cost_budget, and the price of {model} is unknown.",
                f"Set prices = {example} under [models], in dollars for a million tokens.",
            )
        return _Amount(prompt + reply, cost)

    def _used(self) -> _Amount:
        usage = self._context.run_usage
        tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
        spent = _LEDGERS.get(self._context.trace_id, _Ledger()).spent
        return _Amount(max(tokens, spent.tokens), max(self._context.run_cost, spent.dollars))

    def _refusal(self, why: str) -> RunLimitError:
        used, limit = self._used(), self._budget.limit
        # Four decimals, or as many more as it takes for a small budget not to read as zero.
        dollars = re.sub(r"0{1,6}$", "", f"{limit.dollars:,.10f}")
        setting, amounts = (
            (TOKEN_BUDGET, f"{used.tokens:,} tokens of its budget of {limit.tokens:,}"),
            (COST_BUDGET, f"${used.dollars:,.4f} of its budget of ${dollars}"),
        )[self._tightest]
        return budget_exceeded(
            f"The run has used {amounts}, and {why}.",
            f"If that is intended, raise {setting.name} under [models] in callboard.toml.",
        )
