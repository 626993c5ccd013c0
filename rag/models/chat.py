"""From the name of a chat model, as given to `--llm`, to the model."""

from langchain_core.language_models import BaseChatModel

from rag.errors import SettingsError
from rag.models import hosted
from rag.models.local_chat import DEFAULT_MODEL, LocalChatModel
from rag.settings import Settings


def chat_model(llm: str | BaseChatModel | None, settings: Settings) -> BaseChatModel | None:
    """None stands for answers by quotation alone. Nothing is downloaded or contacted yet."""
    if isinstance(llm, BaseChatModel):
        return llm
    if not isinstance(llm, str | None):
        raise SettingsError(f"llm is a name or a BaseChatModel, not {type(llm).__name__}.")
    name = (llm or settings.llm).strip()
    provider, separator, model = name.partition(":")
    if name.lower() == "none":
        return None
    if provider.lower() == "local":
        return LocalChatModel(
            model=model or DEFAULT_MODEL, max_tokens=settings.answer_tokens, settings=settings
        )
    if not separator:
        raise SettingsError(
            f"Unknown chat model {name!r}. Use none, local, local:HUB_ID or PROVIDER:MODEL."
        )
    return hosted.load_chat(name, settings)
