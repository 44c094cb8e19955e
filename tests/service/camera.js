// A camera for the page's tests, in place of getUserMedia. Its rendered eye watches where the dot is on the screen.
// `setUpCamera` takes each person's JPEGs by gaze, and the first `scene`, which a test may then change.

function setUpCamera(people, first) {
  const scene = (window.scene = { width: 960, height: 640, zoom: 1, across: 0, blinks: [], ...first });
  const seen = (window.seen = { constraints: null, tracks: [], dots: [], spoken: [], lens: {}, photos: 0 });
  const decode = (text) => createImageBitmap(new Blob([Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0))]));
  const third = (share) => Math.round((share - 0.5) * 2.9);

  function gaze() {
    const box = document.getElementById("dot").getBoundingClientRect();
    if (!box.width) return "0,0";
    const [x, y] = [(box.x + box.width / 2) / innerWidth, (box.y + box.height / 2) / innerHeight];
    if (String(seen.dots.at(-1)) !== String([x, y])) seen.dots.push([x, y]);
    const stop = seen.dots.length - 1;
    if (stop >= scene.leavesAt) scene.who = null;
    if (scene.blinks.includes(stop)) return "blink";
    if (stop === scene.lagsAt) return `${-third(x) || 1},${third(y) || 1}`;
    return `${third(x) + 0},${0 - third(y)}`;
  }

  function draw(canvas, pictures, gain = 1) {
    const context = canvas.getContext("2d");
    const towards = gaze();
    const picture = pictures[scene.who]?.[scene.isFlat ? "0,0" : towards];
    const zoom = gain * scene.zoom * (seen.lens.zoom ?? 1);
    const tremor = () => Math.round(6 * Math.random());
    context.fillStyle = "#8a8078";
    context.fillRect(0, 0, canvas.width, canvas.height);
    if (picture) {
      const [width, height] = [picture.width * zoom, picture.height * zoom];
      context.drawImage(picture, Math.round(0.55 * (canvas.width - width) + scene.across) + tremor(), Math.round(0.45 * (canvas.height - height)) + tremor(), width, height);
    }
    context.fillStyle = "#000000fa";
    if (scene.isDark) context.fillRect(0, 0, canvas.width, canvas.height);
  }

  /** A sensor with more pixels than the video: they are reached by a zoom if the `lens` has one, or by photographs. */
  function addSensor(track, pictures, { gain, lens }) {
    track.getCapabilities = () => lens;
    track.applyConstraints = async ({ advanced: [wanted] }) => void (seen.lens = wanted);
    window.ImageCapture = class {
      getPhotoCapabilities = async () => ({ imageWidth: { max: gain * scene.width }, imageHeight: { max: gain * scene.height } });
      async takePhoto({ imageWidth, imageHeight }) {
        const canvas = new OffscreenCanvas(imageWidth, imageHeight);
        draw(canvas, pictures, imageWidth / scene.width);
        seen.photos += 1;
        return canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 });
      }
    };
  }

  speechSynthesis.speak = ({ text }) => seen.spoken.push(text);
  navigator.mediaDevices.getUserMedia = async ({ video }) => {
    seen.constraints = video;
    if (scene.isUnplugged) throw new DOMException("", "NotFoundError");
    const pictures = {};
    for (const [who, gazes] of Object.entries(people)) {
      pictures[who] = {};
      for (const [towards, text] of Object.entries(gazes)) pictures[who][towards] = await decode(text);
    }
    // As a real camera does, it gives no more than it is asked for.
    const given = Math.min(1, (video.width?.ideal ?? video.width ?? 640) / scene.width);
    const canvas = Object.assign(document.createElement("canvas"), { width: scene.width * given, height: scene.height * given });
    const stream = canvas.captureStream();
    const [track] = stream.getVideoTracks();
    const tick = () => track.readyState === "live" && draw(canvas, pictures, given);
    new MutationObserver(tick).observe(document.getElementById("dot"), { attributes: true });
    setInterval(tick, scene.width > 2000 ? 500 : 150);
    if (scene.sensor) addSensor(track, pictures, scene.sensor);
    seen.tracks.push(track);
    return stream;
  };
}
