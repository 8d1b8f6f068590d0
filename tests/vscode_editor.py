"""Drives the workbench of a code-server that has the extension."""

SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.cursorBlinking": "solid",  # With no GPU, all that moves costs time.
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "breadcrumbs.enabled": False,
    "files.autoSave": "off",
    "files.trimTrailingWhitespace": True,  # It would change a file outside the selection.
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "window.autoDetectColorScheme": True,
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
KEYS = {  # The command palette takes a second or more.
    "F2": "callboard.newChat",
    "F3": "callboard.reconnect",
    "F4": "callboard.setAddress",
    "F6": "workbench.action.closeAllEditors",
    "F8": "notifications.clearAll",
    "F7": "workbench.action.revertAndCloseActiveEditor",
}


class Editor:
    """The workbench, as a user handles it."""

    def __init__(self, page, project, model, server, url):
        self.page, self.project, self.model = page, project, model
        self.server, self.url = server, url
        self.status = page.locator(".statusbar-item", has_text="Callboard:")
        self.rows = page.locator(".sidebar .monaco-list-row .label-name")
        self.question = page.locator(".quick-input-widget")
        self.chat = self.webview('iframe.webview[src*="purpose=webviewView"]')
        self.details = self.webview('iframe.webview:not([src*="purpose=webviewView"])')
        self.reply = self.chat.locator("article").last

    def webview(self, selector):
        return self.page.frame_locator(selector).frame_locator("#active-frame")

    def command(self, title):
        self.page.locator(".command-center-center").click()
        self.question.locator("input").fill(f">{title}")
        self.question.locator(".monaco-list-row", has_text=title).first.click()

    def answer(self, text):
        self.question.locator("input").fill(text)
        self.question.locator("input").press("Enter")

    def say(self, message, *replies):
        self.model.reply(*replies)
        self.chat.get_by_label("Message").fill(message)
        self.chat.get_by_role("button", name="Send").click()
        self.reply.get_by_text(message).wait_for()

    def press(self, name):
        self.reply.get_by_role("button", name=name, exact=True).click()

    def act(self, name):
        self.page.locator(f".editor-actions a[aria-label^='{name}']").click()

    def shortcut(self, command):
        self.page.keyboard.press(next(key for key, name in KEYS.items() if name.endswith(command)))

    def select(self, name, line, column, *keys):
        """Open a file at a place, and press keys there."""
        self.page.keyboard.press("Control+p")
        self.question.locator("input").fill(f"{self.project / name}:{line}:{column}")
        self.question.locator(".monaco-list-row", has_text=name).first.click()
        self.page.locator(f".monaco-editor.focused[data-uri$='{name}']").wait_for()
        for key in keys:
            self.page.keyboard.press(key)

    def propose(self, block, name):
        """Open the diff of a block of the last reply, whose file must be offered by this name."""
        from playwright.sync_api import expect

        self.reply.get_by_role("button", name="Apply to workspace").nth(block).click()
        expect(self.question.locator("input")).to_be_focused()
        expect(self.question.locator("input")).to_have_value(name)
        diffs = self.page.locator(".tab", has_text=f"{name} (")
        diff = diffs.nth(diffs.count())
        self.page.keyboard.press("Enter")
        diff.wait_for()
        return diff

    def apply(self, block, name):
        diff = self.propose(block, name)
        self.act("Accept Change")
        diff.wait_for(state="detached")
        self.page.locator(".tab.active .label-name").get_by_text(name, exact=True).wait_for()

    def toast(self, text):
        return self.page.locator(".notification-toast", has_text=text)
