"""The dashboard: its widgets, charts, map and routes.

navigation, shell                  the list of pages, and the frame around each; start here
panels/, widgets/, maps/           the parts of each page, the widgets that pages share, and the Leaflet map
session, callbacks, refusals       the open study, its callbacks, and the edits that were refused
messages, controls, markdown       rewording messages for a page, and keeping users' text from being Markdown
server, jobs                       the server's job queue, and the list of jobs on every page
access, user_role                  who may use which workspace on a shared server
tokens, downloads, manual          what the browser fetches from routes of our own
"""
