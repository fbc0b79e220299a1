"""The portal: pages rendered on the server, from the same services and permissions as the API.

To add a page, put a module under `pages/`, named for the first segment of its paths (or inside the package
of that name). It is imported when that segment is first asked for:

    pages = Pages()  # Pages("open") needs no sign-in and no CSRF token

    @pages.get("/things/<id>")
    def thing(request: Request, id: str) -> Reply:
        return render(request, "things/thing.html", thing=things.read(platform(), request.caller, id))

    @pages.post("/things/<id>/delete")
    def delete(request: Request, id: str) -> Reply:
        things.delete(platform(), request.caller, id)
        return redirect("/things", notice="The thing is deleted.")

A `Refusal` becomes an error page. To show it beside a form's fields instead, catch it and give
`render(..., refusal=refusal)`, which also sets the status and audits a refused attempt.

A template extends `base.html`, or `bare.html`, which has no navigation. It fills the blocks `title` and
`main`, and takes its parts from `ui.html`. Every form that posts holds `{{ csrf() }}`. The content security
policy allows no inline script or style: put them in `static/` and name them in the block `head` with
`static("file")`. `static/portal.js` lists the `data-` attributes that work on every page.

To add a menu entry, or a tab or button to a resource or a run, see `navigation.py`.
"""
