"""The changes that reach a workspace through its inbox."""

from streamer.commands.base import Command
from streamer.commands.configure import Configure, Promote
from streamer.commands.corrections import Correct, ImportCorrections
from streamer.commands.forget import Forget
from streamer.commands.kb import ChangeKb
from streamer.commands.linkers import InstallLinker, Relink
from streamer.commands.taggers import InstallTagger, Retag
from streamer.store.inbox import Letter

_COMMANDS: tuple[type[Command], ...] = (
    ChangeKb,
    Configure,
    Correct,
    Forget,
    ImportCorrections,
    InstallLinker,
    InstallTagger,
    Promote,
    Relink,
    Retag,
)


def read_command(letter: Letter) -> Command:
    return {command.kind: command for command in _COMMANDS}[letter.kind].model_validate_json(letter.body)
