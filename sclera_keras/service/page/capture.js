// One person's turn at the camera, for the form. Nothing is carried over from one turn to the next.

import { untilBack } from "./api.js";
import { aim } from "./aiming.js";
import { cameras, chooseNextCamera, openCamera } from "./camera.js";
import { byId } from "./dom.js";
import { answerChallenge } from "./following.js";
import * as stage from "./stage.js";
import { unlessAborted } from "./time.js";

const HIDDEN_MS = 1500; // a page that is going full screen may be hidden for a moment

async function aimThroughOutages(camera, how) {
  for (;;) {
    try {
      return await aim(camera, how);
    } catch (problem) {
      if (!problem.isOutage) throw problem;
      stage.guide("Waiting for the server…");
      await unlessAborted(untilBack(), how.signal);
    }
  }
}

/**
 * Resolves to what `send` answers. The user may `stop` it, which must abort the `signal`, or `restart` it with another
 * camera. `sample` takes a signal to a stream that stands in for the camera. With a `question`, they confirm first.
 */
export async function capture({ title, question, action, readsVessels, alone, sample, send, stop, restart, signal: outer }) {
  const turn = new AbortController();
  const { signal } = turn;
  const end = () => {
    if (!signal.aborted) stage.close();
    turn.abort();
  };
  outer.addEventListener("abort", end);
  const stopIfHidden = () => document.hidden && !signal.aborted && stop();
  document.addEventListener("visibilitychange", () => setTimeout(stopIfHidden, HIDDEN_MS), { signal });
  stage.open({ title, kind: sample ? "sample" : "form", onClose: stop });
  stage.guide("Starting the camera…");
  try {
    const camera = await openCamera({ signal, stream: await sample?.(signal), zoom: readsVessels });
    if (!sample) stage.fillScreen();
    stage.face(camera);
    byId("switch-camera").hidden = Boolean(sample) || (await cameras()).length < 2;
    byId("switch-camera").onclick = () => chooseNextCamera().then(restart);
    const region = await aimThroughOutages(camera, { readsVessels, alone, signal });
    const confirm = question && (() => stage.confirm(question, action, signal));
    return await answerChallenge({ camera, region, signal }, { send, confirm });
  } finally {
    end();
  }
}
