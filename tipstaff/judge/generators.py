"""Who made the work: what a caller says, checked, together with what logs and commits show. Pure."""

import re
from collections.abc import Sequence

from tipstaff.errors import BadInput
from tipstaff.judge.families import known_tool, known_vendor, model_family, near_miss
from tipstaff.judge.identity import family_of, model_key, vendor_of, vendor_of_model
from tipstaff.judge.settings import JudgeSettings
from tipstaff.model.judge import Generator
from tipstaff.workspace.policy_shape import VENDORS


def generators_of(
    tables: JudgeSettings, names: str, model: str, others: Sequence[Generator] = ()
) -> list[Generator]:
    """The main one first. `names` may list several, and `model` is the first one's.

    A caller adds to the `others`, and cannot take from them: that would let a vendor judge itself.
    """
    model = model.strip()
    others = [Generator(vendor_of(tables, it.name, it.model), it.model) for it in others]
    said = [name for name in names.split(",") if name.strip()]
    given = [_checked(tables, name, "" if place else model) for place, name in enumerate(said)]
    if model and others and not given:
        given = [Generator(vendor_of(tables, others[0].name, model), model)]
    if vendor_of_model(tables, model):
        # The caller has answered the question that these left open.
        others = [it for it in others if family_of(tables, it.name, it.model)]
    if not (found := [*given, *others]):
        raise BadInput(f"the generator must be a vendor, human or a tool, not {names!r}")
    distinct: dict[tuple[str, str], Generator] = {}
    for generator in found:
        known = next((it for it in found if it.name == generator.name and it.model), generator)
        fuller = generator if generator.model else known
        distinct.setdefault((fuller.name, model_key(tables, fuller.model)), fuller)
    return list(distinct.values())


def _checked(tables: JudgeSettings, given: str, model: str) -> Generator:
    name = given.strip().lower()
    if name in tables.tiers:
        name, model = "claude", model or tables.tiers[name].model
    if name not in tables.routes.values():
        if (family := model_family(name)) and re.search(r"\d", name):
            raise BadInput(
                f"the generator {given} is a model", fix=f"--generator {family} --generator-model {name}"
            )
        if (hint := near_miss(name)) or not re.fullmatch(r"[^\W\d_][\w .-]*", name):
            raise BadInput(f"the generator must be {', '.join(VENDORS)}, human or a tool, not {given}{hint}")
    vendor, maker = known_vendor(name), vendor_of_model(tables, model)
    # A vendor's program can be pointed at an open model, and then neither may judge.
    if vendor and maker not in (None, vendor) and (vendor not in VENDORS or maker in VENDORS):
        raise BadInput(f"{model} is a model of {maker}, not of {vendor}")
    return Generator(vendor or maker or known_tool(name) or name, model)
