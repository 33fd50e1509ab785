"""Where each provider is, what it costs, and how fast it may be asked."""

import ipaddress
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from pytest_patchverdict._errors import InputError
from pytest_patchverdict._options import flag
from pytest_patchverdict.providers._prices import FREE, Price, listed_price, parse_price
from pytest_patchverdict.providers._types import Questions

JEV_USD_PER_INPUT_TOKEN = 0.042 / 1_000_000
OVERHEAD_TOKENS = 300

_CLAUDE, _GPT = "claude-sonnet-5-5", "gpt-6.1-terra"
# Claude Code takes these short names. They are priced as the following models.
_CLAUDE_ALIASES = {"haiku": "claude-haiku-5-5", "sonnet": _CLAUDE, "opus": "claude-opus-5-5"}
_ENDPOINTS = {"chat": "/chat/completions", "openai": "/chat/completions", "anthropic": "/messages"}
_LOCAL_NAMES = (".localhost", ".local", ".lan", ".internal", ".home.arpa")

# Such as jev-1.13.0, jev-1.13-free, typesafe/jev-1.14-20261014 and ~typesafe/jev-latest.
_JEV_ID = re.compile(
    r"(~?typesafe(-ai)?/)?jev-(latest|preview|(?P<minor>\d+\.\d+)(?P<patch>\.\d+)?(-free|-\d{8})?)"
)


class Route(Struct, frozen=True, kw_only=True):
    provider: str
    name: str
    url: str = ""  # the endpoint itself
    program: str = ""  # to run, in place of an endpoint
    batch: Path | None = None  # the folder of requests and answers, in place of both
    model: str
    serves_jev: bool = False
    key_variable: str | None = None
    needs_key: bool = False
    key_header: str = "Authorization"
    headers: dict[str, str] = {}
    writes_text: bool = False
    states_probabilities: bool = False  # always; `chat` does so only where logprobs fail
    price: Price | None = None  # None when it is unknown
    notices: tuple[str, ...] = ()  # what the user should be told before anything is sent
    own_prompt_tokens: int = 0  # what a program adds to each prompt, as an allowance
    deadline: float = 30.0  # seconds for one request
    min_interval: float = 0.0  # seconds from one request's start to the next one's
    cooldown: float = 0.0  # seconds from one request's end to the next one's start

    @property
    def mode(self) -> str:
        return "mock" if self.provider == "mock" else "live"

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        try:
            return not ipaddress.ip_address(host).is_global
        except ValueError:
            # A bare number is an address in another spelling.
            return bool(re.fullmatch(r"(?!\d+$|0x)[\w-]+", host)) or host.endswith(_LOCAL_NAMES)

    @property
    def label(self) -> str:
        if self.mode == "mock":
            return self.name
        kind = "Jev" if self.is_real_jev([self.model]) else "not Jev"
        if not self.serves_jev and _JEV_ID.fullmatch(self.model):
            kind = "not known to be Jev"
        return f"{self.model} through {self.name} ({kind})"

    def require_text(self) -> None:
        if not self.writes_text:
            able = ", ".join(name for name, route in _ROUTES.items() if route.writes_text)
            raise InputError(f"{self.provider} cannot write text; choose a provider from {able}")

    def split(self, questions: Questions) -> list[Questions]:
        """The questions of each request: a chat server takes one at a time."""
        if self.provider == "chat":
            return [{name: question} for name, question in questions.items()]
        return [questions]

    def requests_for(self, questions: Questions) -> int:
        return len(self.split(questions))

    def is_real_jev(self, answered_by: Sequence[str]) -> bool:
        """The route must vouch for it too: other servers answer to Jev's names."""
        return self.serves_jev and bool(answered_by) and all(map(_JEV_ID.fullmatch, answered_by))

    def is_requested_model(self, answered_by: str) -> bool:
        """Whether an id names the requested model, in this route's own spelling."""
        requested, answered = _JEV_ID.fullmatch(self.model), _JEV_ID.fullmatch(answered_by)
        if self.provider in ("zen", "openrouter") and requested and answered:
            return _version(requested) == _version(answered)
        if self.provider == "claude-cli" and self.model in _CLAUDE_ALIASES:
            return self.model in answered_by.split("-")
        if self.writes_text:  # these report the dated snapshot that a name stands for
            return self.model in (answered_by, re.sub(r"-\d{4}-?\d\d-?\d\d$", "", answered_by))
        return answered_by == self.model


def _version(jev_id: re.Match[str]) -> str:
    return jev_id["minor"] + (jev_id["patch"] or ".0") if jev_id["minor"] else jev_id[0]


def _paid(provider: str, name: str, root: str, model: str, key_variable: str) -> Route:
    return Route(
        provider=provider,
        name=name,
        url=f"{root}/v1/systemone",
        model=model,
        serves_jev=provider != "codiv",
        key_variable=key_variable,
        needs_key=True,
        price=Price(JEV_USD_PER_INPUT_TOKEN),
    )


def _frontier(provider: str, name: str, model: str, key_variable: str | None, **more: Any) -> Route:
    return Route(
        provider=provider,
        name=name,
        model=model,
        key_variable=key_variable,
        needs_key="url" in more,
        writes_text=True,
        states_probabilities=True,
        deadline=600.0,
        **more,
    )


_ROUTES = {
    route.provider: route
    for route in (
        Route(
            provider="mock",
            name="mock (made-up answers, not Jev, not a result)",
            model="mock",
            writes_text=True,
            price=FREE,
        ),
        _paid("typesafe", "TypeSafe", "https://api.typesafe.ai", "jev-1.13.0", "TYPESAFE_API_KEY"),
        replace(
            _paid(
                "zen",
                "OpenCode Zen",
                "https://opencode.ai/inference",
                "jev-1.13-free",
                "OPENCODE_API_KEY",
            ),
            min_interval=20.0,
            cooldown=15.0,
        ),
        _paid("codiv", "Codiv", "https://api.codiv.ai", "openjev-latest", "CODIV_API_KEY"),
        _paid(
            "openrouter",
            "OpenRouter",
            "https://openrouter.ai/api",
            "typesafe/jev-1.13",
            "OPENROUTER_API_KEY",
        ),
        Route(provider="systemone", name="a System One server", model="jev-1.13.0"),
        # A local model on a CPU reads a long prompt slowly.
        Route(
            provider="chat", name="a chat server", model="default", writes_text=True, deadline=300.0
        ),
        _frontier(
            "openai",
            "OpenAI",
            _GPT,
            "OPENAI_API_KEY",
            url="https://api.openai.com/v1/chat/completions",
        ),
        _frontier(
            "anthropic",
            "Anthropic",
            _CLAUDE,
            "ANTHROPIC_API_KEY",
            url="https://api.anthropic.com/v1/messages",
            key_header="x-api-key",
            headers={"anthropic-version": "2026-10-21"},
        ),
        _frontier(
            "claude-cli",
            "Claude Code",
            _CLAUDE,
            "ANTHROPIC_API_KEY",
            program="claude",
            own_prompt_tokens=2_000,
        ),
        _frontier(
            "codex-cli", "Codex", _GPT, "CODEX_API_KEY", program="codex", own_prompt_tokens=4_000
        ),
        _frontier("batch", "batch files", _GPT, None, price=FREE),
    )
}
PROVIDERS = tuple(_ROUTES)


def resolve_route(
    provider: str,
    *,
    model: str | None = None,
    base_url: str | None = None,
    min_interval: float | None = None,
    price: str | None = None,
    batch: Path | None = None,
) -> Route:
    """The provider's defaults, with the user's settings laid over them."""
    if provider not in _ROUTES:
        raise InputError(f"unknown provider {provider!r}; choose from {', '.join(PROVIDERS)}")
    route = _ROUTES[provider]
    if (provider == "batch") != (batch is not None):
        raise InputError(f"the provider batch and its folder, {flag('batch')}, go together")
    if batch:
        if base_url:
            raise InputError("batch writes files, and takes no base URL")
        route, min_interval = replace(route, model=model or route.model, batch=batch), None
    elif route.mode == "live":
        route = _at_address(replace(route, model=model or route.model), base_url)
    if provider == "zen" and route.model.endswith("-free"):
        route = replace(route, price=FREE, needs_key=False)
    if price is not None:
        route = replace(route, price=parse_price(price))
    elif route.price is None:
        route = _priced(route)
    if min_interval is not None:
        if not 0 <= min_interval < float("inf"):
            raise InputError(f"the minimum interval must be 0 or more seconds, not {min_interval}")
        route = replace(
            route, min_interval=min_interval, cooldown=min(route.cooldown, min_interval)
        )
    return route


def _priced(route: Route) -> Route:
    aliases = _CLAUDE_ALIASES if route.provider == "claude-cli" else {}
    price = listed_price(aliases.get(route.model, route.model), route.url)
    is_own_server = route.provider in ("chat", "systemone") and route.is_local
    if price and is_own_server:  # which may be a gateway to the paid model
        notice = f"{route.model} counts at its list price. If it is free, give {flag('price')}=0,0."
        return replace(route, price=price, notices=(notice,))
    if price or is_own_server:
        return replace(route, price=price or FREE)
    notice = (
        f"The price table lacks {route.model}, and an unknown price is not zero, so nothing "
        f"is sent. Give {flag('price')}=IN,OUT in dollars for a million tokens (0,0 if it is free)."
    )
    return replace(route, notices=(notice,))


def _at_address(route: Route, base_url: str | None) -> Route:
    if not base_url:
        if not route.url and not route.program:
            raise InputError(f"the provider {route.provider} needs a base URL ({flag('base_url')})")
        return route
    if route.program:
        raise InputError(f"{route.provider} runs a program, and takes no base URL")
    url = _endpoint(route.provider, _checked(base_url.strip()))
    if url == route.url:
        return route
    same_host = urlsplit(url).netloc == urlsplit(route.url).netloc
    return replace(
        route,
        url=url,
        name=f"{route.name} at {urlsplit(url).netloc}",
        serves_jev=route.serves_jev and same_host,
        # Many servers speak OpenAI's or Anthropic's format and ask for no key.
        needs_key=route.needs_key and (same_host or not route.writes_text),
    )


def _endpoint(provider: str, base_url: str) -> str:
    ending = _ENDPOINTS.get(provider, "/systemone")
    root = base_url.rstrip("/").removesuffix(ending)
    path = urlsplit(root).path
    # OpenAI's own client adds nothing to a path. `chat` adds /v1 to one that names no version.
    if (provider == "openai" and path) or (provider == "chat" and re.search(r"/v\d", path)):
        return root + ending
    return f"{root.removesuffix('/v1')}/v1{ending}"


def _checked(url: str) -> str:
    # The address is written to result files, and a refused one is not repeated: it may hold a key.
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-~]+", url):
        raise InputError("the base URL must look like http://127.0.0.1:8080 or https://host/path")
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise InputError("the base URL may hold no user, password or query; use a key file")
    return url
