// What several pages say and do about a camera's model.
import { notice } from "../components/parts.js";
import { api, path, withQuery } from "../lib/api.js";

export const modelsPage = (camera) => withQuery("#/models", { camera });
export const modelName = (number, stock = "the stock detector") => (number ? `version ${number}` : stock);

export const starvedNotice = (training) => training.running && training.starved &&
  notice("warn", "This machine is busy, and the cameras come first, so training is going slowly. It finishes by itself. To speed it up, pause a camera or lower learning.niceness in the config.");

/** Starts a training, and shows its progress. */
export async function retrainNow(camera) {
  await api.post(path`cameras/${camera}/training`);
  location.hash = modelsPage(camera);
}
