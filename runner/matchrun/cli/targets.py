"""Turning flags and settings into the one service that a run asks."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from matchrun.cli.builtin import BuiltIn
from matchrun.cli.runs import target_name
from matchrun.cli.settings import SETTINGS_FILE, Settings, named_targets
from matchrun.errors import InputError
from matchrun.matchers.whylog.address import Address
from matchrun.matchers.whylog.connection import Connection
from matchrun.store.folder import check_target_name
from matchrun.store.schema import Target
from matchrun.text import Redactor, some_of


@dataclass(frozen=True)
class Remote:
    target: Target
    case_file: Path
    connection: Connection

    @property
    def headers_digest(self) -> str | None:
        return self.connection.routing_digest()

    @property
    def redact(self) -> Redactor:
        return self.connection.redact

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Connection]:
        yield self.connection


@dataclass(frozen=True)
class Local:
    target: Target
    case_file: Path
    built_in: BuiltIn
    headers_digest = None
    redact = Redactor()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Connection]:
        from matchrun.matchers.server import serving

        async with serving(self.built_in.matcher) as url:
            yield Connection(Address.parse(url))


def local(built_in: BuiltIn, case_file: Path) -> Local:
    target = Target(name=built_in.name, repository_ids=(1,), matcher=built_in.description)
    return Local(target, case_file, built_in)


def remote(settings: Settings, header_flags: Sequence[str]) -> Remote:
    name = target_name(settings)
    if name is None:
        raise InputError(
            "no target: pass --url with --repository-id, --target NAME, --repo DIR or --sample"
        )
    check_target_name(name)  # Before a message can quote it.
    if settings.url is None:
        known = some_of(named_targets()) or "none"
        raise InputError(
            f"the target {name!r} has no url (the targets in {SETTINGS_FILE}: {known})"
        )
    if not settings.repository_id:
        raise InputError("no repository id: pass --repository-id, or REPOSITORY_ID= to make")
    address = Address.parse(settings.url.get_secret_value())
    headers = _headers(settings, header_flags)
    token = settings.token.get_secret_value() if settings.token else None
    return Remote(
        Target(name=name, url=address.base, repository_ids=sorted(set(settings.repository_id))),
        settings.case_file(),
        Connection(address, token, headers, settings.ca_file),
    )


def _headers(settings: Settings, flags: Sequence[str]) -> dict[str, str]:
    headers = {}
    for flag in flags:
        name, colon, value = flag.partition(":")
        if not colon:
            raise InputError("write --header as 'Name: value'")
        headers[name.strip().lower()] = value
    for name, variable in settings.header_env.items():
        if name.lower() not in headers:
            # The variable is not named: a secret pasted in its place would be printed.
            if not os.environ.get(variable):
                raise InputError(f"the variable that header_env names for {name} is not set")
            headers[name.lower()] = os.environ[variable]
    return headers
