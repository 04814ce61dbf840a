"""`streamer`, with encoders that die of a document whose id is "poison", as a fault in native code would have it."""

import os
import signal

from actors import remote_encoder
from actors.stages import EncoderActor
from jobs.cli import main

if __name__ == "__main__":

    class EncoderActor(EncoderActor):  # defined here, so that Ray sends its code to the workers
        def encode(self, state, ranker):
            if any(document.id == "poison" for document in state.batch.documents):
                os.kill(os.getpid(), signal.SIGKILL)
            return super().encode(state, ranker)

    remote_encoder.EncoderActor = EncoderActor
    main()
