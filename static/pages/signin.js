document.querySelector("#accept").addEventListener("click", async () => {
  const reply = await fetch(location.href, { method: "POST", headers: { "x-lesionqc": "1" } });
  if (reply.ok) location.replace("cases");
  else location.reload(); // the page then says why
});
