"""The settings for a probe. A secret goes only to the URL that it was set for."""

from pydantic import SecretStr

from matchrun.cli.settings import Settings, load_settings, read_settings_file
from matchrun.cli.streams import say
from matchrun.matchers.whylog.connection import Address
from matchrun.plumbing.errors import InputError
from matchrun.store.schema import Header


def probe_settings(run: Header, target: str | None, **flags: object) -> Settings:
    """Those of the run's target, or else of `target`, if they name what the run asked.

    Otherwise they hold the snapshot's URL with no token and no headers, or no matcher at all.
    """
    own = load_settings(target=run.target.name, **flags)
    candidates = (own, load_settings(target=target, **flags))
    as_the_run = {"protocol": run.options.protocol, "meeting_id": None}
    if found := next((s for s in candidates if _names_the_matcher(s, run)), None):
        return _without_secrets_of_another_url(found, run).model_copy(update=as_the_run)
    if flags["url"] or flags["matcher"]:
        raise InputError(f"the run asked {run.target.description}, and so must a probe")
    if run.target.url and (own.token or own.header_env):
        say(f"the settings are not for {run.target.url}, so it gets no token and no headers")
    url = SecretStr(run.target.url) if run.target.url else None
    return own.model_copy(
        update={"url": url, "matcher": None, "token": None, "header_env": {}, **as_the_run}
    )


def _names_the_matcher(settings: Settings, run: Header) -> bool:
    if settings.url:
        return _is_the_url(settings.url.get_secret_value(), run)
    return settings.matcher is not None and settings.matcher == run.target.function


def _without_secrets_of_another_url(settings: Settings, run: Header) -> Settings:
    """A flag or a variable may have replaced the URL beside which the file has its secrets."""
    common, targets = read_settings_file()
    table = common | targets.get(settings.target, {})
    if "url" not in table or _is_the_url(str(table["url"]), run):
        return settings
    if settings.token and settings.token.get_secret_value() == table.get("token"):
        settings = settings.model_copy(update={"token": None})
    if settings.header_env == table.get("header_env"):
        settings = settings.model_copy(update={"header_env": {}})
    return settings


def _is_the_url(url: str, run: Header) -> bool:
    return Address.parse(url).base == run.target.url
