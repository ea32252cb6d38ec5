// NiiVue. The server sends untilted volumes in RAS order, so its voxels and its drawing's are ours.

import { address, casePath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { look } from "../lib/look.js";

const AXIAL_BESIDE_THE_OTHERS = [
  { sliceType: 0, position: [0, 0, 0.56, 1] },
  { sliceType: 1, position: [0.56, 0, 0.44, 0.5] },
  { sliceType: 2, position: [0.56, 0.5, 0.44, 0.5] },
];
// Nothing, the draft, and the part of it that a step would take away.
const DRAFT_COLOURS = { R: [0, 77, 255], G: [0, 216, 60], B: [0, 255, 200], A: [0, 255, 255], I: [0, 1, 2] };

let webGL;
export const hasWebGL = () => (webGL ??= Boolean(document.createElement("canvas").getContext("webgl2")));

export class VolumeView {
  help = "Scroll through slices; Ctrl+scroll zooms; right-drag pans.";
  canDraw = true;

  constructor(canvas) {
    this.ready = this.loading = this.#start(canvas);
  }

  async #start(canvas) {
    await new Promise((onload, onerror) => document.head.append(h("script", { src: "static/niivue.js", onload, onerror })));
    const nv = new niivue.Niivue({
      isNearestInterpolation: true, sagittalNoseLeft: true, dragAndDropEnabled: false, isAntiAlias: false,
      crosshairColor: [0.49, 0.77, 1, 0.6], crosshairWidth: 0.5, crosshairGap: 10, fontColor: [0.9, 0.9, 0.9, 1],
      showAllOrientationMarkers: true, dragMode: niivue.DRAG_MODE.pan, maxDrawUndoBitmaps: 0, logLevel: "error", loadingText: "",
    });
    await nv.attachToCanvas(canvas);
    nv.setSliceType(nv.sliceTypeMultiplanar);
    nv.setCustomLayout(AXIAL_BESIDE_THE_OTHERS);
    nv.onLocationChange = () => {
      // NiiVue's line stops one voxel short of the pointer.
      if (nv.drawPenLocation[0] >= 0) nv.drawPt(...nv.drawPenLocation, nv.opts.penValue);
      this.handlers.moved(this.#voxel());
    };
    nv.onDrawingChanged = () => this.handlers.drew();
    // It does not report a stroke that runs off the canvas.
    canvas.addEventListener("mouseleave", () => { if (nv.opts.drawingEnabled) this.handlers.drew(); });
    canvas.addEventListener("click", () => { if (nv.canvasPos2frac(nv.mousePos)[0] >= 0) this.handlers.picked(); });
    canvas.parentElement.addEventListener("wheel", (event) => this.#zoom(event), { capture: true, passive: false });
    this.nv = canvas.niivue = nv;
  }

  /** One load at a time: NiiVue would mix the volumes of two. */
  load(view, space, handlers) {
    return (this.loading = this.loading.catch(() => this.ready).then(async () => {
      const { nv } = this;
      Object.assign(this, { space, handlers, names: space.masks });
      const volume = (name, options) => ({ url: address(casePath(view.case, "volumes", name)), name: "volume.nii.gz", ...options });
      const overlay = (name, place) => {
        const colour = view.masks.find((mask) => mask.method === name)?.colour ?? "#ffffff";
        const [R, G, B] = [1, 3, 5].map((at) => Array(2).fill(parseInt(colour.slice(at, at + 2), 16)));
        nv.addColormap(`mask${place}`, { R, G, B, A: [0, 255], I: [0, 255] });
        return volume(name, { colormap: `mask${place}`, cal_min: 0.5, cal_max: 1 });
      };
      nv.setDrawingEnabled(false);
      if (nv.drawBitmap) nv.closeDrawing();
      await nv.loadVolumes([volume("scan", { cal_min: 0, cal_max: 255 }), ...space.masks.map(overlay)]);
      nv.opts.isOrientationTextVisible = space.oriented;
      nv.scene.pan2Dxyzmm = [0, 0, 0, 1];
      return this;
    }));
  }

  restyle(hidden) {
    const { nv } = this;
    const [scan, ...masks] = nv.volumes;
    Object.assign(scan, { cal_min: 110 - 110 / look.contrast, cal_max: 110 + 145 / look.contrast });
    masks.forEach((mask, place) => {
      mask.opacity = hidden.includes(this.names[place]) ? 0 : look.opacity * (this.names[place] === "expert" ? 0.7 : 0.8);
    });
    nv.opts.isRadiologicalConvention = look.sides === "radiological";
    nv.drawOpacity = look.opacity * 0.8;
    nv.updateGLVolume();
  }

  moveTo(voxel) {
    this.nv.scene.crosshairPos = this.nv.vox2frac(voxel);
    this.nv.drawScene();
    this.handlers.moved(voxel);
  }

  /** `bitmap` holds 1 for the draft, and 2 for what would go. */
  showDraft(bitmap) {
    const { nv } = this;
    if (!nv.drawBitmap) {
      nv.createEmptyDrawing();
      nv.setDrawColormap(DRAFT_COLOURS);
    }
    nv.drawBitmap.set(bitmap);
    nv.refreshDrawing(true);
  }

  drawing() {
    return this.nv.drawBitmap;
  }

  /** `value` is 1 to draw, 0 to erase, and null to put the pen down. */
  setPen(value, size) {
    this.nv.setDrawingEnabled(value !== null);
    this.nv.setPenValue(value ?? 1);
    this.nv.opts.penSize = size;
  }

  /** From the cross, into voxels of about its brightness. */
  grow(tolerance, reachMM) {
    const voxel = this.#voxel();
    const seed = this.nv.volumes[0].getValue(...voxel), span = tolerance * Math.max(seed, 60);
    this.nv.drawFloodFill(voxel, 1, Infinity, seed - span, seed + span, 6, reachMM);
  }

  #voxel() {
    return [...this.nv.frac2vox(this.nv.scene.crosshairPos)];
  }

  #zoom(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    event.stopPropagation();
    const { nv } = this;
    const zoom = Math.max(1, Math.min(nv.scene.pan2Dxyzmm[3] * (event.deltaY < 0 ? 1.2 : 1 / 1.2), 12));
    const cross = nv.frac2mm(nv.scene.crosshairPos);
    nv.setPan2Dxyzmm([...[0, 1, 2].map((axis) => (1 - zoom) * cross[axis]), zoom]); // the cross stays where it is
  }
}
