from typing import Annotated

import typer

from tipstaff.errors import BadInput, suggestion
from tipstaff.views import schemas

app = typer.Typer()


@app.command()
def schema(name: Annotated[str, typer.Argument(metavar="policy|rule|event|finding")]) -> None:
    """Print a JSON Schema. There is one for the policy, a rule, a ledger event and a finding."""
    if name.lower() not in schemas.SCHEMAS:
        known = ", ".join(schemas.SCHEMAS)
        raise BadInput(f"the schemas are {known}, not {name!r}{suggestion(name, schemas.SCHEMAS)}")
    print(schemas.laid_out(schemas.schema(name.lower())))
