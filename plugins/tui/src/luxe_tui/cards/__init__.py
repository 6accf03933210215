"""What the conversation is made of. A card is not a widget, so one that is off the screen costs nothing."""

from .base import Card, Folding
from .talk import (
    AnswerCard,
    ChecklistCard,
    NoticeCard,
    PluginCard,
    ReplyCard,
    SheetCard,
    ThinkingCard,
    UserCard,
    WelcomeCard,
)
from .tool import ToolCard

__all__ = [
    "AnswerCard",
    "Card",
    "ChecklistCard",
    "Folding",
    "NoticeCard",
    "PluginCard",
    "ReplyCard",
    "SheetCard",
    "ThinkingCard",
    "ToolCard",
    "UserCard",
    "WelcomeCard",
]
