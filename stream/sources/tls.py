"""How the certificate of a stream over TLS is checked.

Left alone, PyAV 18 checks nothing, and PyAV 19 cannot find the system's authorities.
"""

import os
import socket
import ssl
from pathlib import Path
from urllib.parse import SplitResult

from ...model.common.errors import UsageError
from ..settings.sources import SourceSettings

PORTS = {"https": 443, "rtsps": 322}
HANDSHAKE_SECONDS = 5.0
REMEDY = (
    "in the source's [[sources]] table, set ca_file to the camera's certificate, "
    "or set verify_certificate = false to accept it unchecked"
)


class CertificatePolicy:
    """Which certificates one source accepts, for FFmpeg's connections and for Python's."""

    def __init__(self, settings: SourceSettings) -> None:
        self._verify, self._ca_file = settings.verify_certificate, settings.ca_file
        if self._ca_file:
            self._ca_file = os.path.expanduser(self._ca_file)  # noqa: PTH111  (it cannot raise)
            try:
                self.context()
            except OSError as error:
                pem = isinstance(error, ssl.SSLError)
                cause = "it holds no certificate in PEM form" if pem else error.strerror
                raise UsageError(f"cannot use the ca_file {settings.ca_file}: {cause}") from error

    def ffmpeg_options(self) -> dict[str, str]:
        """On Windows and macOS there may be no file of authorities; FFmpeg then asks the system."""
        if not self._verify:
            return {"tls_verify": "0"}
        paths = ssl.get_default_verify_paths()
        bundle = Path(paths.capath or "/etc/ssl/certs", "ca-certificates.crt")
        authorities = self._ca_file or paths.cafile or (str(bundle) if bundle.is_file() else "")
        return {"tls_verify": "1"} | ({"ca_file": authorities} if authorities else {})

    def context(self) -> ssl.SSLContext:
        """The same rules, for Python."""
        context = ssl.create_default_context(cafile=self._ca_file or None)
        # From Python 3.13 on, the strict rules refuse many cameras' certificates that FFmpeg takes.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if not self._verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context

    def complaint(self, url: SplitResult) -> str | None:
        """What is wrong with the server's certificate, if anything. FFmpeg does not say."""
        if url.scheme not in PORTS:
            return None
        address = (url.hostname, url.port or PORTS[url.scheme])
        try:
            with socket.create_connection(address, HANDSHAKE_SECONDS) as connection:
                self.context().wrap_socket(connection, server_hostname=url.hostname).close()
        except ssl.SSLError as error:
            return explain_tls(error)
        except OSError:
            pass  # it is not the certificate
        return None


def explain_tls(error: ssl.SSLError) -> str:
    """The cause of a failed handshake, and its remedy."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); {REMEDY}"
    return f"TLS failed ({error.reason}); check the URL's scheme and port"
