"""The one format in which sound passes between a sandbox and the host: signed 16-bit little-endian."""

RATE = 48000
CHANNELS = 2
BYTES_PER_SECOND = RATE * CHANNELS * 2
PACKET_FRAMES = 480
PACKET_BYTES = PACKET_FRAMES * CHANNELS * 2
PACKET_SECONDS = PACKET_FRAMES / RATE
