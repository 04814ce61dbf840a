"""The changes that reach a workspace through its inbox."""

from streamer.store.inbox import QueuedCommand
from streamer.workspace.commands.base import Command
from streamer.workspace.commands.configure import Configure, Promote
from streamer.workspace.commands.corrections import Correct, ImportCorrections
from streamer.workspace.commands.encoders import InstallEncoder, SwitchEncoder
from streamer.workspace.commands.forget import Forget
from streamer.workspace.commands.kb import ChangeKb, FollowKbChange
from streamer.workspace.commands.lessons import SaveLesson
from streamer.workspace.commands.linkers import InstallLinker, Relink
from streamer.workspace.commands.taggers import InstallTagger, Retag

_COMMANDS: tuple[type[Command], ...] = (
    ChangeKb,
    Configure,
    Correct,
    FollowKbChange,
    Forget,
    ImportCorrections,
    InstallEncoder,
    InstallLinker,
    InstallTagger,
    Promote,
    Relink,
    Retag,
    SaveLesson,
    SwitchEncoder,
)


def read_command(queued: QueuedCommand) -> Command:
    """Parse a command that was taken from the inbox."""
    return {command.kind: command for command in _COMMANDS}[queued.kind].model_validate_json(queued.body)
