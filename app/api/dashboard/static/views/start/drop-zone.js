// Takes one file, dropped or chosen.

import { html, useState } from "../../lib/vendor.js";

export function DropZone({ onFile }) {
  const [hovering, setHovering] = useState(false);
  const take = ([file]) => file && onFile(file);

  function hover(event) {
    event.preventDefault();
    setHovering(event.type === "dragover");
  }

  function drop(event) {
    hover(event);
    take(event.dataTransfer.files);
  }

  return html`<label class="drop-zone ${hovering ? "hovering" : ""}"
    onDragOver=${hover} onDragLeave=${hover} onDrop=${drop}>
    <input type="file" class="unseen" onChange=${(event) => take(event.target.files)} />
    <strong>Drop a file here</strong>
    <span class="button primary">Choose a file</span>
    <span class="muted">
      CSV, Excel, JSON or Parquet, zipped or not. You see how it is read before anything is stored.
    </span>
  </label>`;
}
