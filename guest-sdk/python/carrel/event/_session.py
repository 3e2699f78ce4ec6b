"""Events in a session's life."""

from collections.abc import Sequence

from carrel._json import Field, Json, Record, given
from carrel.records import Entry, Message

from ._base import Answer, Event


class SessionStart(Event, name="session_start"):
    """The instance may now act. `reason` is startup, reload, new, resume, fork or restart."""

    reason = Field[str](str)
    previous_session_file = Field[str | None]()


class SessionShutdown(Event, name="session_shutdown"):
    """The instance is about to end. `reason` is quit, reload, new, resume or fork."""

    reason = Field[str](str)
    target_session_file = Field[str | None]()


class Veto(Answer):
    """Whether a switch, fork, compaction or move in the tree goes ahead."""

    @staticmethod
    def proceed() -> "Veto":
        return Veto()

    @staticmethod
    def cancel() -> "Veto":
        """Needs `session.control`."""
        return Veto(cancel=True)


class SessionBeforeSwitch(Event, name="session_before_switch"):
    """A new or stored session is about to take over. Needs `session.control`. Answer: `Veto`."""

    reason = Field[str](str)
    target_session_file = Field[str | None]()


class SessionBeforeFork(Event, name="session_before_fork"):
    """Needs `session.control`. Answer: `Veto` or `ForkEdit`."""

    entry_id = Field[str | None]()
    position = Field[str](str)


class ForkEdit(Answer):
    def __init__(self, *, skip_conversation_restore: bool | None = None) -> None:
        super().__init__(skip_conversation_restore=skip_conversation_restore)


class MetadataUpdate(Record):
    """`name` is `None` when it is being cleared."""

    name = Field[str | None]()


class SessionBeforeMetadataChange(Event, name="session_before_metadata_change"):
    """The session is about to be renamed. Needs `session.read`. Answer: `Rename`."""

    # The attribute hides `dict.update`, which an event has no use for.
    update = Field[MetadataUpdate](MetadataUpdate, of=MetadataUpdate)  # type: ignore[assignment]


class SessionMetadataChange(Event, name="session_metadata_change"):
    """The session was renamed. Needs `session.read`."""

    update = Field[MetadataUpdate](MetadataUpdate, of=MetadataUpdate)  # type: ignore[assignment]


class SessionInfoChanged(Event, name="session_info_changed"):
    """Pi's form of `SessionMetadataChange`. Needs `session.read`."""

    name = Field[str | None]()


class Rename(Answer):
    """What becomes of a proposed name. To change or cancel it needs `session.write`."""

    @staticmethod
    def accept() -> "Rename":
        return Rename()

    @staticmethod
    def to(name: str) -> "Rename":
        return Rename(update={"name": name})

    @staticmethod
    def cancel() -> "Rename":
        return Rename(cancel=True)


class ResourcesDiscover(Event, name="resources_discover"):
    """The agent looks for skills, prompts and themes. Needs `context.edit`. Answer: `Resources`."""

    cwd = Field[str](str)
    reason = Field[str](str)


class Resources(Answer):
    """Files for the agent to load. Each path needs `fs.read`."""

    def __init__(
        self,
        *,
        skills: Sequence[str] | None = None,
        prompts: Sequence[str] | None = None,
        themes: Sequence[str] | None = None,
    ) -> None:
        super().__init__(skill_paths=skills, prompt_paths=prompts, theme_paths=themes)


class UiPromptStart(Event, name="ui_prompt_start"):
    """A dialog opened. Needs `ui`."""

    kind = Field[str](str)
    title = Field[str | None]()


class UiPromptEnd(Event, name="ui_prompt_end"):
    """A dialog closed. Needs `ui`."""

    kind = Field[str](str)
    title = Field[str | None]()


class CompactionPreparation(Record):
    """What a compaction is about to replace."""

    first_kept_entry_id = Field[str | None]()
    messages_to_summarize = Field[list[Message]](list, of=Message)
    turn_prefix_messages = Field[list[Message]](list, of=Message)
    is_split_turn = Field[bool](bool)
    tokens_before = Field[int](int)
    previous_summary = Field[str | None]()
    file_ops = Field[Json]()
    settings = Field[Json]()


class _AboutCompaction(Event):
    reason = Field[str](str)
    will_retry = Field[bool](bool)


class SessionBeforeCompact(_AboutCompaction, name="session_before_compact"):
    """Needs `session.read`. Answer: `CompactionEdit` or `Veto`."""

    preparation = Field[CompactionPreparation](CompactionPreparation, of=CompactionPreparation)
    branch_entries = Field[list[Entry]](list, of=Entry)
    custom_instructions = Field[str | None]()


class CompactionEdit(Answer):
    """Supplies the summary, so that the agent need not ask a model. Needs `context.edit`."""

    def __init__(
        self, preparation: CompactionPreparation, summary: str, *, details: Json = None
    ) -> None:
        compaction = given(
            summary=summary, tokens_before=preparation.tokens_before, details=details
        )
        compaction["firstKeptEntryId"] = preparation.first_kept_entry_id
        super().__init__(compaction=compaction)


class SessionCompact(_AboutCompaction, name="session_compact"):
    """The history was compacted. The instance and its state carry on. Needs `session.read`."""

    compaction_entry = Field[Entry](Entry, of=Entry)
    from_extension = Field[bool](bool)


class SessionCompactFailed(_AboutCompaction, name="session_compact_failed"):
    """A compaction did not finish."""

    error_message = Field[str | None]()
    aborted = Field[bool](bool)
    from_extension = Field[bool](bool)


class TreePreparation(Record):
    """The move in the tree that is about to be made."""

    target_id = Field[str](str)
    old_leaf_id = Field[str | None]()
    common_ancestor_id = Field[str | None]()
    entries_to_summarize = Field[list[Entry]](list, of=Entry)
    user_wants_summary = Field[bool](bool)
    custom_instructions = Field[str | None]()
    replace_instructions = Field[bool | None]()
    label = Field[str | None]()


class SessionBeforeTree(Event, name="session_before_tree"):
    """The leaf is about to move. Needs `session.read`. Answer: `TreeEdit` or `Veto`."""

    preparation = Field[TreePreparation](TreePreparation, of=TreePreparation)


class TreeEdit(Answer):
    """`label` needs `session.write`, and the rest `context.edit`."""

    def __init__(
        self,
        *,
        summary: str | None = None,
        details: Json = None,
        instructions: str | None = None,
        replace_instructions: bool | None = None,
        label: str | None = None,
    ) -> None:
        super().__init__(
            summary=None if summary is None else given(summary=summary, details=details),
            custom_instructions=instructions,
            replace_instructions=replace_instructions,
            label=label,
        )


class SessionTree(Event, name="session_tree"):
    """The leaf moved, so state built from the branch is out of date. Needs `session.read`."""

    new_leaf_id = Field[str | None]()
    old_leaf_id = Field[str | None]()
    summary_entry = Field[Entry | None](of=Entry)
    from_extension = Field[bool | None]()
