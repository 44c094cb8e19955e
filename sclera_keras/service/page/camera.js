// The camera itself: its stream, its lens, and pictures of any part of what it sees.

import { Problem } from "./api.js";
import { byId } from "./dom.js";
import { unlessAborted } from "./time.js";

const LARGEST = { width: { ideal: 8192 }, height: { ideal: 8192 }, resizeMode: "none" };
const STALL_MS = 20_000;
const MIN_GAIN = 1.25; // of a photograph's width over the video's, to be worth a zoom or the wait for it
const MAX_ZOOM = 2; // with more, the eye is hard to keep in the picture
const JPEG = { type: "image/jpeg", quality: 0.95 };
const FAILURES = {
  NotAllowedError: "the camera was not allowed. Allow it in the browser's settings for this site",
  NotFoundError: "no camera was found",
  NotReadableError: "the camera is busy, or cannot be started. Close whatever is using it",
};

const video = byId("video");
const fault = (message) => new Problem({ code: "camera", message });
const FACING_USER = { facingMode: "user" };
let chosen = FACING_USER;

export const cameras = async () => (await navigator.mediaDevices.enumerateDevices()).filter(({ kind }) => kind === "videoinput");

/** For the next time that a camera is opened. */
export async function chooseNextCamera() {
  const { deviceId } = video.srcObject?.getVideoTracks()[0].getSettings() ?? {};
  const all = await cameras();
  const next = all[(all.findIndex((camera) => camera.deviceId === deviceId) + 1) % all.length];
  chosen = { deviceId: { exact: next.deviceId } };
}

export async function fileOf(canvas, name) {
  return new File([await canvas.convertToBlob(JPEG)], name, JPEG);
}

/** It runs until the `signal` aborts. A `stream` stands in for the device's own. With `zoom`, it zooms if that helps. */
export async function openCamera({ signal, stream, zoom }) {
  if (!stream && !navigator.mediaDevices) throw fault("the camera works only over HTTPS, or on localhost");
  try {
    stream ??= await navigator.mediaDevices.getUserMedia({ video: { ...chosen, ...LARGEST } });
    const [track] = stream.getVideoTracks();
    if (signal.aborted) track.stop();
    signal.throwIfAborted();
    signal.addEventListener("abort", () => track.stop());
    video.srcObject = stream;
    await video.play();
    const camera = new Camera(track, signal);
    await camera.prepare(zoom);
    return camera;
  } catch (error) {
    if (!signal.aborted) chosen = FACING_USER; // the other may have been unplugged
    throw fault(FAILURES[error.name] ?? "the camera cannot be started");
  }
}

/** Its pictures are never mirrored. */
class Camera {
  #track;
  #signal;
  #capture = null;
  #lens = {};
  /** How many times wider a photograph is than the video, if that is worth having. Otherwise 1. */
  photoGain = 1;
  takesPhotos = false;

  constructor(track, signal) {
    this.#track = track;
    this.#signal = signal;
  }

  get facesAway() {
    return this.#track.getSettings().facingMode === "environment";
  }

  /** A zoom adds detail only while the sensor has pixels that the video leaves unused, so it goes no further. */
  async prepare(mayZoom) {
    const { focusMode, zoom } = this.#track.getCapabilities?.() ?? {};
    if (focusMode?.includes("continuous")) await this.#adjust({ focusMode: "continuous" });
    this.#capture = window.ImageCapture && new ImageCapture(this.#track);
    const photo = await this.#capture?.getPhotoCapabilities().catch(() => null);
    const gain = Math.max(photo?.imageWidth?.max ?? 0, photo?.imageHeight?.max ?? 0) / Math.max(video.videoWidth, video.videoHeight);
    if (!mayZoom || gain < MIN_GAIN) return;
    const unzoomed = Math.max(zoom?.min, 1); // some cameras count from 100
    const hasZoomed = zoom && (await this.#adjust({ zoom: Math.min(zoom.max, unzoomed * Math.min(gain, MAX_ZOOM)) }));
    if (!hasZoomed) this.photoGain = gain;
  }

  /** `x` and `y` are shares of the picture's width and height. */
  async focusOn(x, y) {
    if (this.#lens.focusMode) await this.#adjust({ pointsOfInterest: [{ x, y }] });
  }

  #adjust(change) {
    const lens = { ...this.#lens, ...change };
    return this.#track.applyConstraints({ advanced: [lens] }).then(() => (this.#lens = lens), () => null);
  }

  /** A new picture, as a canvas. `choose` takes the whole one's width and height to the region that is wanted. */
  async picture(choose) {
    await this.#nextFrame();
    const photo = this.takesPhotos && (await this.#photograph());
    const whole = photo ? { width: photo.width, height: photo.height } : { width: video.videoWidth, height: video.videoHeight };
    const region = choose(whole);
    const canvas = new OffscreenCanvas(Math.round(region.width * region.scale), Math.round(region.height * region.scale));
    const context = Object.assign(canvas.getContext("2d", { willReadFrequently: true }), { imageSmoothingQuality: "high" });
    context.drawImage(photo || video, region.x, region.y, region.width, region.height, 0, 0, canvas.width, canvas.height);
    if (photo) photo.close();
    return { canvas, region, whole };
  }

  async #photograph() {
    try {
      const { imageWidth, imageHeight } = await this.#capture.getPhotoCapabilities();
      return await createImageBitmap(await this.#capture.takePhoto({ imageWidth: imageWidth.max, imageHeight: imageHeight.max }));
    } catch {
      Object.assign(this, { takesPhotos: false, photoGain: 1 }); // some cameras offer photographs, and take none
      return null;
    }
  }

  #nextFrame() {
    const track = this.#track;
    const frame = new Promise((resolve, reject) => {
      track.onended = () => reject(fault("the camera was disconnected"));
      if (track.readyState === "ended") track.onended();
      const timer = setTimeout(() => reject(fault("the camera has stopped sending pictures")), STALL_MS);
      video.requestVideoFrameCallback(() => resolve(clearTimeout(timer)));
    });
    return unlessAborted(frame, this.#signal);
  }
}
