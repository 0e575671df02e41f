"""The editors that memd knows, and where each lists its MCP servers."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Editor:
    name: str
    program: str
    folder: Path
    servers_file: Path
    servers_key: str
    names_transport: bool = False
    hooks_file: Path | None = None

    def is_installed(self) -> bool:
        return any(map(os.path.exists, (self.folder, self.servers_file))) or shutil.which(self.program) is not None


def known_editors() -> dict[str, Editor]:
    home = Path.home()
    is_mac = sys.platform == "darwin"
    config = home / ".config" if is_mac else _folder_in("XDG_CONFIG_HOME", home / ".config")
    apps = home / "Library/Application Support" if is_mac else config
    claude = _folder_in("CLAUDE_CONFIG_DIR", home / ".claude")
    claude_json = _folder_in("CLAUDE_CONFIG_DIR", home) / ".claude.json"
    desktop, vscode, zed = apps / "Claude", apps / "Code/User", config / "zed"
    cursor, gemini, windsurf = home / ".cursor", home / ".gemini", home / ".codeium/windsurf"
    codex = _folder_in("CODEX_HOME", home / ".codex")
    editors = (
        Editor(
            "claude-code", "claude", claude, claude_json, "mcpServers",
            names_transport=True, hooks_file=claude / "settings.json",
        ),
        Editor("claude-desktop", "claude-desktop", desktop, desktop / "claude_desktop_config.json", "mcpServers"),
        Editor("cursor", "cursor", cursor, cursor / "mcp.json", "mcpServers"),
        Editor("vscode", "code", vscode, vscode / "mcp.json", "servers", names_transport=True),
        Editor("codex", "codex", codex, codex / "config.toml", "mcp_servers"),
        Editor("gemini", "gemini", gemini, gemini / "settings.json", "mcpServers"),
        # Not "zed", which is also the name of ZFS's event daemon.
        Editor("zed", "zeditor", zed, zed / "settings.json", "context_servers"),
        Editor("windsurf", "windsurf", windsurf, windsurf / "mcp_config.json", "mcpServers"),
    )  # fmt: skip
    return {editor.name: editor for editor in editors}


def _folder_in(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().absolute()
