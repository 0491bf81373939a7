import gc

import click

from assistant.settings import environment
from assistant.settings.service import Settings


@click.command()
def serve() -> None:
    """Run the service, until SIGTERM or Ctrl-C."""
    settings = Settings.load(environment())

    # The SDKs make a great many objects that live for good; collecting among them is wasted time.
    gc.disable()
    import uvloop

    from assistant.core.logs import log_to_stderr
    from assistant.service import app

    gc.freeze()
    gc.enable()

    log_to_stderr(settings.process.log_level)
    uvloop.run(app.serve(settings))
