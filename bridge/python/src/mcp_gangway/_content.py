"""What a tool may return beside text and JSON."""

from __future__ import annotations

import binascii
import os
import sys
from typing import Any, Mapping

from ._files import Path

_BYTES = (bytes, bytearray, memoryview)

# The formats whose MIME type is not named after them.
_SUBTYPES = {"jpg": "jpeg", "svg": "svg+xml", "tif": "tiff", "mp3": "mpeg", "m4a": "mp4"}


class ToolError(Exception):
    """Raise this for a failure that a tool expects. As with any exception, the model gets its
    message in a result with `isError`."""


class Media:
    """Bytes with a MIME type. A file is read at once, so the app may then delete it."""

    _kind: str
    _usual_format: str

    def __init__(
        self,
        path: Path | bytes | None = None,
        data: bytes | str | None = None,
        format: str | None = None,
        *,
        mime_type: str | None = None,
        annotations: Any = None,
    ) -> None:
        name = type(self).__name__
        if isinstance(path, _BYTES):
            if not isinstance(data, (str, type(None))):
                raise TypeError(f"{name} takes bytes and a MIME type")
            path, data, mime_type = None, path, data or mime_type
        if (path is None) == (data is None) or not isinstance(data, (*_BYTES, type(None))):
            raise TypeError(f"{name} takes either a path, or bytes as its data")
        self.path = None if path is None else os.path.abspath(os.path.expanduser(path))
        if self.path is not None:
            with open(self.path, "rb") as file:
                data = file.read()
            format = format or os.path.splitext(self.path)[1][1:]
        self.data = bytes(data or b"")
        self.mime_type = mime_type or self._mime_type((format or self._usual_format).lower())
        self.annotations = annotations

    def _mime_type(self, format: str) -> str:
        return format if "/" in format else f"{self._kind}/{_SUBTYPES.get(format, format)}"

    def _base64(self) -> str:
        return binascii.b2a_base64(self.data, newline=False).decode()

    def _block(self) -> dict[str, Any]:
        kind = self.mime_type.split("/")[0]
        if kind not in ("image", "audio"):
            raise TypeError(f"{self.mime_type} is not the MIME type of a picture or a sound")
        return {"type": kind, "data": self._base64(), "mimeType": self.mime_type}

    def _as_the_sdks(self, name: str) -> Any:
        """Returns the SDK's content object if the app has imported the SDK, and otherwise
        `self`."""
        cls = getattr(sys.modules.get("mcp.types"), name, None)
        return cls.model_validate(self._block()) if cls else self


class Image(Media):
    """A picture: `Image("view.png")`, `Image(data=png, format="png")` or
    `Image(png, "image/png")`."""

    _kind, _usual_format = "image", "png"

    def to_image_content(self) -> Any:
        return self._as_the_sdks("ImageContent")


class Audio(Media):
    """A sound: `Audio("take.mp3")`, `Audio(data=wav, format="wav")` or
    `Audio(wav, "audio/wav")`."""

    _kind, _usual_format = "audio", "wav"

    def to_audio_content(self) -> Any:
        return self._as_the_sdks("AudioContent")


class File(Media):
    """Any other file, which the client gets as an embedded resource: `File("part.stl")` or
    `File(data=table, format="csv", name="parts")`. The resource's URI is made from the path or the
    name, unless you give `uri`."""

    _usual_format = "bin"

    def __init__(
        self,
        path: Path | None = None,
        data: bytes | None = None,
        format: str | None = None,
        name: str | None = None,
        annotations: Any = None,
        *,
        mime_type: str | None = None,
        uri: str | None = None,
    ) -> None:
        import pathlib
        from urllib.parse import quote

        super().__init__(path, data, format, mime_type=mime_type, annotations=annotations)
        name = name or "resource"
        name = name if "." in name or not format else f"{name}.{format}"
        self.uri = uri or (
            pathlib.Path(self.path).as_uri() if self.path else f"file:///{quote(name)}"
        )

    def to_resource_content(self) -> Any:
        return self._as_the_sdks("EmbeddedResource")

    def _mime_type(self, format: str) -> str:
        import mimetypes

        known = format if "/" in format else mimetypes.guess_type(f"file.{format}")[0]
        return known or "application/octet-stream"

    def _block(self) -> dict[str, Any]:
        try:
            is_text = self.mime_type.startswith("text/")
            body = {"text": self.data.decode()} if is_text else {"blob": self._base64()}
        except UnicodeDecodeError:
            body = {"blob": self._base64()}
        resource = {"uri": self.uri, "mimeType": self.mime_type, **body}
        return {"type": "resource", "resource": resource}


class Result:
    """A tool's whole result.

    Args:
        content: Text, an `Image`, an `Audio`, a `File`, one of MCP's content blocks as a dict, or
            a list of those. The default is the text of `structured_content`.
        structured_content: A value for programs, which has to fit the tool's output schema.
        meta: The result's `_meta`.
        is_error: Whether the tool has failed.
    """

    def __init__(
        self,
        content: object = None,
        structured_content: object = None,
        meta: Mapping[str, Any] | None = None,
        is_error: bool = False,
    ) -> None:
        self.content = content
        self.structured_content = structured_content
        self.meta = meta
        self.is_error = is_error
