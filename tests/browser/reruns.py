"""Follows a tab's websocket, to tell whether the server still owes it a run of the page."""

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


class RerunTracker:
    """The runs that a live fragment asks for by itself are left out, since they need never stop."""

    def __init__(self, page):
        self._count = 0
        self._forget()
        page.on("websocket", self._follow)

    @property
    def completed_runs(self):
        """A number that changes with every run, or None while one is awaited."""
        return None if self._page_asked or self._page_running or self._fragment_asked else self._count

    def _follow(self, socket):
        self._forget()
        self._socket = socket
        socket.on("framesent", self._sent)
        socket.on("framereceived", self._received)
        socket.on("close", lambda closed: closed is self._socket and self._forget())

    def _forget(self):
        self._page_asked = self._page_running = self._fragment_asked = False

    def _sent(self, frame):
        message = BackMsg.FromString(frame)
        if message.HasField("rerun_script") and not message.rerun_script.is_auto_rerun:
            self._count += 1
            if message.rerun_script.fragment_id:
                self._fragment_asked = True
            else:
                self._page_asked = True

    def _received(self, frame):
        news = ForwardMsg.FromString(frame)
        match news.WhichOneof("type"):
            case "new_session" if not news.metadata.run.fragment_ids:
                self._count += 1
                self._page_asked, self._page_running = False, True
            case "script_finished" if news.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                self._page_running = self._fragment_asked = False
