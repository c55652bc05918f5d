import typer

from tipstaff.cli.options import PolicyFile
from tipstaff.errors import Unavailable

app = typer.Typer()


@app.command()
def mcp(policy: PolicyFile = None) -> None:
    """Serve the judge's gate to an MCP client. It talks on standard input and output."""
    try:
        # It needs an optional package.
        from tipstaff.cli.mcp_server import serve
    except ImportError as error:
        if (error.name or "").partition(".")[0] not in ("mcp", "pydantic"):
            raise
        raise Unavailable(
            "the MCP server needs the mcp package, version 2", fix="install tipstaff with its mcp extra"
        ) from None
    serve(policy)
