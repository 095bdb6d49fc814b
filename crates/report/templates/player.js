for (const player of document.querySelectorAll(".player")) {
  const slider = player.querySelector("input");
  const button = player.querySelector("button");
  const last = Number(slider.max);
  let timer = null;
  let direction = 1;

  const show = () => player.style.setProperty("--along", `${(100 * slider.valueAsNumber) / last}%`);
  const advance = () => {
    if (slider.valueAsNumber === last) direction = -1;
    if (slider.valueAsNumber === 0) direction = 1;
    slider.valueAsNumber += direction;
    show();
  };
  const play = (on) => {
    clearInterval(timer);
    timer = on ? setInterval(advance, 2000 / last) : null;
    button.textContent = on ? "Pause" : "Play";
  };

  button.addEventListener("click", () => play(timer === null));
  slider.addEventListener("pointerdown", () => play(false));
  slider.addEventListener("input", () => {
    play(false);
    show();
  });
  show();
  player.hidden = false;
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
}
