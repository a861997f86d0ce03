const filter = document.querySelector("#filter");
const entries = document.querySelectorAll(".cards > li, #failures tr");

filter.addEventListener("input", () => {
  const wanted = filter.value.toLowerCase();
  for (const entry of entries) entry.hidden = !entry.textContent.toLowerCase().includes(wanted);
});
