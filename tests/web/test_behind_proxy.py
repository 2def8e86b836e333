import pytest
from playwright.sync_api import expect

from tests.support import needs
from tests.support.browser import add_login, log_in, served, tab
from tests.support.processes import free_port, running
from tests.support.review import add_item

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:%d;
        location /site/cams/ { proxy_pass %s; }
        location / { return 404; }
    }
}
"""


@pytest.mark.parametrize("strips", [True, False], ids=["sub-path stripped", "sub-path passed on"])
def test_an_alerts_link_works_under_a_sub_path_of_nginx(store, browser, tmp_path, strips):
    add_login(store)
    item_id, port = add_item(store, "gate/1"), free_port()
    public_url = f"http://127.0.0.1:{port}/site/cams"
    with served(store, web={} if strips else {"public_url": public_url}) as url:
        (tmp_path / "nginx.conf").write_text(NGINX % (port, f"{url}/" if strips else url))
        nginx = [needs.program("nginx"), "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        with running(nginx, port=port), tab(browser) as page:
            asked = []
            page.on("request", lambda request: asked.append(request.url))
            log_in(page, f"{public_url}/#/items/{item_id}")
            expect(page.locator(".stage img")).to_have_js_property("naturalWidth", 400)
            page.get_by_role("button", name="Normal now").click()
            expect(page.get_by_role("status")).to_contain_text("Saved")
            page.goto(f"{public_url}/#/cameras/gate%2F1")
            expect(page.get_by_role("heading", name="How unusual")).to_be_visible()
            assert [cookie["path"] for cookie in page.context.cookies()] == ["/site/cams/api"]
    assert all(address.startswith(f"{public_url}/") for address in asked)
