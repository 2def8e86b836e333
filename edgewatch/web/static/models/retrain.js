import { api, path, withQuery } from "../lib/api.js";

export const modelsPage = (camera) => withQuery("#/models", { camera });
export const modelName = (number, stock = "the stock detector") => (number ? `version ${number}` : stock);

/** Starts a training, and shows its progress. */
export async function retrainNow(camera) {
  await api.post(path`cameras/${camera}/training`);
  location.hash = modelsPage(camera);
}
