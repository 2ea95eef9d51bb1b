"""A broker, a camera, a webhook and a sound server that can be made to fail, and a cluster."""

import getpass
import json
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

from . import needs
from .commands import until

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def accepts(port):
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


def self_signed(folder):
    """Writes cert.pem and key.pem for `HOST`, and gives their paths."""
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=t"
    files = ["-keyout", "key.pem", "-out", "cert.pem", "-addext", f"subjectAltName=IP:{HOST}"]
    command = [needs.program("openssl"), *request.split(), *files]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"


class Daemon:
    """A server process with a folder of its own."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="mclnn")  # short, for socket paths
        self.folder, self.port, self.process = Path(self._folder.name), free_port(), None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()

    def spawn(self, *command, **options):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self.process = subprocess.Popen(command, cwd=self.folder, **quiet, **options)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def stop(self, number=signal.SIGKILL):
        if self.process:
            self.process.send_signal(number)
            self.process.wait()


class Broker(Daemon):
    """Mosquitto. Its subscriber's session persists, so that it misses nothing over a restart."""

    def __init__(self, password=None, tls=False):
        needs.module("paho")
        super().__init__()
        self.password, self.certificate = password, self.folder / "cert.pem" if tls else None
        lines = [f"listener {self.port} {HOST}", f"user {getpass.getuser()}", "persistence true"]
        lines += ["max_queued_messages 0", f"persistence_location {self.folder}/"]
        lines += ["password_file passwords"] if password else ["allow_anonymous true"]
        if password:
            self._run(needs.program("mosquitto_passwd"), "-b", "-c", "passwords", "ann", password)
        if tls:
            self_signed(self.folder)
            lines += ["certfile cert.pem", "keyfile key.pem"]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        self.url, self._clients = f"mqtt://{HOST}:{self.port}", []
        self.start()

    def __exit__(self, *_):
        for client in self._clients:
            client.disconnect()
        super().__exit__()

    def _run(self, *command):
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        self.spawn(needs.program("mosquitto"), "-c", "mosquitto.conf")
        until(lambda: accepts(self.port))

    def subscribe(self):
        """A list that gathers (topic, payload) pairs, the retained ones first."""
        from paho.mqtt.client import CallbackAPIVersion, Client

        received, ready = [], threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, f"t{len(self._clients)}", clean_session=False)
        if self.password:
            client.username_pw_set("ann", self.password)
        if self.certificate:
            client.tls_set(str(self.certificate))
        client.on_message = lambda _, __, one: received.append((one.topic, one.payload.decode()))
        client.on_subscribe = lambda *_: ready.set()
        client.reconnect_delay_set(1, 1)
        client.connect(HOST, self.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        assert ready.wait(10)
        self._clients.append(client)
        return received


class Camera(Daemon):
    """MediaMTX, fed 8 kHz G.711 in real time: `samples` over and over, or with None only video.

    With `tls` it also answers at `secure_url`, with the self-signed `certificate`.
    """

    def __init__(self, samples, password=None, transport="tcp", tls=False):
        super().__init__()
        self._transport = transport
        self.samples, self.url = samples, f"rtsp://{HOST}:{self.port}/yard"
        reader = {"user": "ann", "pass": password} if password else {"user": "any"}
        settings = {
            "rtspAddress": f"{HOST}:{self.port}",
            "rtspTransports": [transport],
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {**reader, "permissions": [{"action": "read"}]},
            ],
            "paths": {"yard": {}},
        }
        if transport == "udp":
            even = free_port() // 2 * 2
            settings |= {"rtpAddress": f"{HOST}:{even}", "rtcpAddress": f"{HOST}:{even + 1}"}
        if tls:
            address, (self.certificate, key) = f"{HOST}:{free_port()}", self_signed(self.folder)
            self.secure_url = f"rtsps://{address}/yard"
            settings |= {"rtspEncryption": "optional", "rtspsAddress": address}
            settings |= {"rtspServerCert": str(self.certificate), "rtspServerKey": str(key)}
        (self.folder / "mediamtx.yml").write_text(json.dumps(settings))

    def start(self):
        self.spawn(needs.program("mediamtx"), "mediamtx.yml")
        until(lambda: accepts(self.port))
        ready = threading.Event()
        threading.Thread(target=self._publish, args=[ready], daemon=True).start()
        assert ready.wait(20)

    def _publish(self, ready):
        import av

        options = {"rtsp_transport": self._transport}
        with suppress(av.FFmpegError), av.open(self.url, "w", "rtsp", options=options) as output:
            packets = self._pictures(output) if self.samples is None else self._sound(output)
            began = time.monotonic()
            for count, some in enumerate(packets):
                output.mux(some)
                ready.set()
                time.sleep(max(0, began + count * 0.04 - time.monotonic()))

    def _sound(self, output):
        import av
        import soxr

        stream = output.add_stream("pcm_mulaw", rate=8_000, layout="mono")
        samples = (soxr.resample(self.samples, 16_000, 8_000) * 32767).astype(np.int16)
        for first in range(0, 8_000 * 600, 320):
            block = samples.take(range(first, first + 320), mode="wrap")
            frame = av.AudioFrame.from_ndarray(block[None], "s16", "mono")
            frame.sample_rate, frame.pts = 8_000, first
            yield stream.encode(frame)

    def _pictures(self, output):
        import av

        stream = output.add_stream("mpeg4", rate=25, width=32, height=32)
        for _ in range(25 * 600):
            yield stream.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8)))


class WebServer:
    """Records what is posted to it, and serves `content`."""

    def __init__(self):
        self.port, self.posts, self.logins = free_port(), [], []
        self.url, self.status, self.content = f"http://{HOST}:{self.port}/hook", 200, b""
        self._server = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        rig = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, status = self.rfile.read(int(self.headers["Content-Length"])), rig.status
                if status == 200:
                    rig.posts.append(json.loads(body))
                rig.logins.append(self.headers["Authorization"])
                self.send_response(status)
                self.end_headers()

            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Length", str(len(rig.content)))
                self.end_headers()
                self.wfile.write(rig.content)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((HOST, self.port), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None


class SoundServer(Daemon):
    """PulseAudio behind ALSA. A program run with `environment` sees only the devices named here."""

    def __init__(self):
        super().__init__()
        self.environment = os.environ | {
            "PULSE_SERVER": f"unix:{self.folder}/socket",
            "PULSE_COOKIE": f"{self.folder}/cookie",
            "PULSE_CLIENTCONFIG": f"{self.folder}/client.conf",
            "ALSA_CONFIG_PATH": f"{self.folder}/alsa.conf",
        }
        (self.folder / "client.conf").write_text("autospawn = no\n")
        (self.folder / "alsa.conf").write_text("")
        self._players = []

    def start(self, *devices):
        """The sink of each device's name is what that device hears."""
        template = 'pcm.NAME { type asym; capture.pcm { type pulse; device "NAME.monitor" } }\n'
        entries = [template.replace("NAME", name) for name in devices]
        entries.append("pcm.absent { type asym }")  # PortAudio aborts if every entry opens
        (self.folder / "alsa.conf").write_text("".join(entries))
        modules = [f"module-null-sink sink_name={name} norewinds=1 rate=48000" for name in devices]
        modules.append(f"module-native-protocol-unix socket={self.folder}/socket auth-anonymous=1")
        home = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR"), str(self.folder))
        self.spawn(
            needs.program("pulseaudio"),
            *("-n", "--daemonize=no", "--use-pid-file=no", "--exit-idle-time=-1"),
            *("--disable-shm=yes", "--realtime=no", "--high-priority=no"),
            *(f"--load={one}" for one in modules),
            env=home | {"DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.folder}/none"},
        )
        info = [needs.program("pactl"), "info"]
        until(
            lambda: not subprocess.run(info, env=self.environment, capture_output=True).returncode
        )

    def serve_this_process(self, monkeypatch):
        """Makes its devices the only ones that the test itself sees."""
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def play(self, path, device):
        command = [needs.program("paplay"), f"--device={device}", path]
        self._players.append(subprocess.Popen(command, env=self.environment))

    def stop(self, number=signal.SIGKILL):
        for player in self._players:
            player.kill()
            player.wait()
        super().stop(number)


class Cluster:
    """A Dask scheduler, and workers in processes of their own."""

    def __init__(self, workers):
        needs.module("distributed")
        from distributed import LocalCluster

        self._cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=HOST,
            dashboard_address=f"{HOST}:0",
            scheduler_kwargs={"dashboard": False},
        )
        self.address = self._cluster.scheduler_address

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cluster.close()

    def tasks_done(self):
        """By each worker."""
        with self._cluster.get_client() as client:
            return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
