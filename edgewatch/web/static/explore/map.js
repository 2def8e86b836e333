// The map with its tools: drag to lasso or to move, scroll to zoom, click to pick.
import { iconButton, segmented } from "../components/parts.js";
import { h } from "../lib/dom.js";

const CLICK_WITHIN = 5;

export function mapPanel(scatter, { onlasso, onpick }) {
  const { canvas } = scatter;
  const place = (event) => [event.offsetX, event.offsetY];
  let tool = "lasso";
  let drag = null;

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    drag = { points: [place(event)], moving: tool === "move" || event.shiftKey || event.button !== 0, far: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const [[x, y], [lastX, lastY], [firstX, firstY]] = [place(event), drag.points.at(-1), drag.points[0]];
    drag.far ||= Math.hypot(x - firstX, y - firstY) > CLICK_WITHIN;
    drag.points.push([x, y]);
    if (drag.moving) scatter.pan(x - lastX, y - lastY);
    else scatter.trace(drag.points);
  });
  canvas.addEventListener("pointerup", (event) => {
    const row = drag && !drag.far ? scatter.nearest(place(event)) : null;
    if (row != null) onpick(row);
    // A slip of the hand, which catches no point, leaves the selection as it was.
    else if (drag?.far && !drag.moving && scatter.catchesAny(drag.points)) onlasso(scatter.onMap(drag.points));
  });
  canvas.addEventListener("lostpointercapture", () => {
    drag = null;
    scatter.trace([]);
  });
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    scatter.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), place(event));
  }, { passive: false });

  return h(".explore-map", canvas,
    h(".explore-tools.row",
      segmented("Dragging", [["lasso", "Lasso"], ["move", "Move"]], tool, (chosen) => (tool = chosen)),
      iconButton("plus", "Zoom in", () => scatter.zoom(1.6)),
      iconButton("minus", "Zoom out", () => scatter.zoom(1 / 1.6)),
      iconButton("box", "Show the whole map", () => scatter.fit())));
}
