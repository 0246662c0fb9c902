summary: Sends one HTTP request from the controller. The answer's status code decides whether the step has failed.
risk: high
timeout: 30s
parameters:
  url:
    summary: The whole `http://` or `https://` URL. Its host cannot come from an event or from a step's result.
    required: true
  method:
    summary: "`GET`, `HEAD`, `POST`, `PUT`, `PATCH`, `DELETE` or `OPTIONS`. The default is `POST` with a `body` or `json`, and otherwise `GET`."
  query:
    summary: Names and values to encode and add to the URL.
    type: map
  headers:
    summary: Headers to send, by name.
    type: map
  body:
    summary: Text to send, as UTF-8.
  json:
    summary: In place of `body`, a map to send as JSON.
    type: map
  username:
    summary: The account for basic authentication.
  password:
    summary: That account's password.
  ok_status_codes:
    summary: The status codes that mean success. The default is 200 to 299.
    type: list
  ca:
    summary: A PEM file, relative to the site, of the only authorities to trust, or `system` for the controller's certificate store. The default is the controller's own list.
