"""A simulated visitor, who speaks to the server as a browser does but draws nothing, so that many fit on a machine."""

import json
import re
from urllib.parse import urlsplit

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect


class SimulatedVisitor:
    """`elements` are those of the page as it stands. `query` and `page` follow the server, as the URL does."""

    def __init__(self, link, http=None):
        self.http = http or requests.Session()
        self.url = self.http.get(link, timeout=60).url.partition("?")[0].rstrip("/")
        self.origin = f"http://{urlsplit(self.url).netloc}"
        self.cookie = "; ".join(f"{name}={value}" for name, value in self.http.cookies.items())
        self.socket = connect(
            f"ws{self.url[4:]}/_stcore/stream",
            additional_headers={"Cookie": self.cookie},
            origin=self.origin,
            subprotocols=["streamlit"],
            max_size=None,
            ping_interval=None,
            legacy=True,
        )
        self.page, self.page_hash, self.query, self.elements, self.live = "", "", "", {}, None

    def second_tab(self):
        tab = SimulatedVisitor(self.url, self.http)
        tab.query = self.query
        return tab

    def open(self, page="", study=None):
        self.page, self.query = page, f"study={study}" if study else self.query
        return self._run(BackMsg())

    def press(self, label):
        message = BackMsg()
        button = next(one for one in self._of("button") if one.label == label)
        assert not button.disabled, label
        message.rerun_script.widget_states.widgets.add(id=button.id, trigger_value=True)
        return self._run(message)

    def rerun_fragment(self):
        """What a browser does every `live.interval` seconds while a job runs."""
        message = BackMsg()
        message.rerun_script.page_script_hash = (
            self.page_hash
        )  # or the job's end would lead to the Start page
        message.rerun_script.fragment_id, message.rerun_script.is_auto_rerun = self.live.fragment_id, True
        return self._run(message)

    @property
    def study(self):
        return self.query.partition("study=")[2]

    @property
    def text(self):
        parts = [one.body for kind in ("markdown", "heading", "alert", "toast") for one in self._of(kind)]
        parts += [one.label for one in self._of("button")] + [one.text for one in self._of("progress")]
        return "\n".join(parts).replace("\\", "")

    @property
    def errors(self):
        alerts = [one.body for one in self._of("alert") if one.format == one.ERROR]
        return alerts + [one.message for one in self._of("exception")]

    def route_urls(self, route):
        """Those on the page under one of our routes: tiles, views or downloads."""
        maps = [
            " ".join(map(str, json.loads(one.json_args).values())) for one in self._of("component_instance")
        ]
        text = " ".join(maps + [one.body for one in self._of("html")])
        return [
            self.origin + path
            for path in dict.fromkeys(re.findall(rf'"([^" ]*/slopewise/{route}/[^"]+)"', text))
        ]

    def close(self):
        self.socket.close()
        self.http.close()

    def _of(self, kind):
        return [getattr(one, kind) for one in self.elements.values() if one.WhichOneof("type") == kind]

    def _run(self, message):
        message.rerun_script.page_name, message.rerun_script.query_string = self.page, self.query
        self.socket.send(message.SerializeToString())
        while True:
            news = ForwardMsg.FromString(self.socket.recv(300))
            match news.WhichOneof("type"):
                case "new_session" if not news.metadata.run.fragment_ids:
                    self.elements, self.live = {}, None
                case "delta" if news.delta.HasField("new_element"):
                    self.elements[tuple(news.metadata.delta_path)] = news.delta.new_element
                case "page_info_changed":
                    self.query = news.page_info_changed.query_string
                case "navigation":
                    pages = {one.page_script_hash: one.url_pathname for one in news.navigation.app_pages}
                    self.page_hash = news.navigation.page_script_hash
                    self.page = pages[self.page_hash]
                case "auto_rerun":
                    self.live = news.auto_rerun
                case "script_finished" if news.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN:
                    return self
