"""Checks of what is optional: the service, the tray and the editors."""

from memd.doctor.finding import Finding
from memd.install.autostart.service import service_state
from memd.install.editors.states import editor_states
from memd.tray.host import tray_host_problem


def service() -> Finding:
    state = service_state()
    if state.problem:
        return Finding("service", "fault", "It is installed, and will not work as it is.", state.problem)
    if state.installed:
        return Finding("service", "ok", "installed")
    if state.home:
        return Finding("service", "note", f"installed for another home, {state.home}")
    return Finding("service", "note", "not installed, so memd starts on demand", "memd service install")


def tray_host() -> Finding:
    if problem := tray_host_problem():
        return Finding("tray", "note", "no tray host", problem)
    return Finding("tray", "ok", "the desktop can show it")


def editors() -> list[Finding]:
    findings = []
    for found in editor_states():
        connect = f"memd connect {found.editor}"
        if found.state == "connected":
            findings.append(Finding(found.editor, "ok", "connected"))
        elif found.state == "not connected":
            findings.append(Finding(found.editor, "note", "not connected", connect))
        elif found.state == "stale path":
            findings.append(Finding(found.editor, "fault", f"{found.file} starts another memd than this one.", connect))
        elif found.state == "unreadable":
            fix = f"Correct the file, then: {connect}"
            findings.append(Finding(found.editor, "fault", f"{found.file}: {found.problem}", fix))
    return findings or [Finding("editors", "note", "none found", "memd connect --help")]
