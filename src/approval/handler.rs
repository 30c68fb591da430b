//! Handles the HTTP requests for one approval.
//!
//! | Request | Who knows the path | Effect |
//! |---|---|---|
//! | `GET /TICKET` | The browser's launcher, and thus the process list | Returns the page, once |
//! | `GET /SECRET` | The page, and a human's terminal | Returns the page |
//! | `GET /SECRET/status`, `/SECRET/outcome` | The same | Returns the status; `outcome` is a long poll |
//! | `POST /SECRET/approve`, `/SECRET/approve-similar`, `/SECRET/deny` | The same | Submits an answer, and returns the outcome |
//! | `POST /KEY` | The state directory | Writes the link to a terminal |

use std::fs::File;
use std::io::{self, Cursor, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use tiny_http::{Header, Method, Request};

use super::outcome_cell::OutcomeCell;
use super::page::{Page, PageView};
use super::request::Outcome;
use super::token;

pub const TERMINAL_HEADER: &str = "Tagout-Terminal";
const LONG_POLL_TIMEOUT: Duration = Duration::from_secs(15);
const LOOPBACK_HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];
const JSON_TYPE: &str = "application/json";

type Response = tiny_http::Response<Cursor<Vec<u8>>>;

/// The port and key with which `tagout pending` connects to a server.
#[derive(Clone, Serialize, Deserialize)]
pub struct ServerAddress {
    pub port: u16,
    pub key: String,
}

pub struct RequestHandler {
    page: Page,
    /// What `tagout pending` shows above the link.
    listing: String,
    pub address: ServerAddress,
    ticket: String,
    secret: String,
    nonce: String,
    deadline: Instant,
    is_ticket_used: AtomicBool,
    pub outcome: OutcomeCell,
    /// Passes answers to the waiting thread, which turns the first one into the outcome.
    answer_sender: mpsc::Sender<Outcome>,
}

/// The result of routing a request.
enum Route {
    /// The page, or only its status if the client accepts JSON.
    Page,
    LongPoll,
    Answer(Outcome),
    /// An HTTP status code and a plain-text body.
    Plain(u16, &'static str),
}

impl RequestHandler {
    pub fn new(
        page: Page,
        listing: String,
        port: u16,
        deadline: Instant,
        answer_sender: mpsc::Sender<Outcome>,
    ) -> io::Result<Self> {
        Ok(Self {
            page,
            listing,
            address: ServerAddress { port, key: token::generate_token()? },
            ticket: token::generate_token()?,
            secret: token::generate_token()?,
            nonce: token::generate_token()?,
            deadline,
            is_ticket_used: AtomicBool::new(false),
            outcome: OutcomeCell::default(),
            answer_sender,
        })
    }

    /// Returns the URL for the browser's command line. Other processes can read that, so the URL works once.
    pub fn get_one_time_url(&self) -> String {
        format!("http://{}/{}", self.get_authority(), self.ticket)
    }

    /// Sets the outcome to `Unavailable`, unless a browser has already fetched the page.
    pub fn report_launch_failure(&self, error: &io::Error) {
        if !self.is_ticket_used.load(Ordering::SeqCst) {
            self.answer_sender.send(Outcome::Unavailable(error.to_string())).ok();
        }
    }

    pub fn handle_request(&self, request: Request) {
        let (answer, timeout) = match self.route_request(&request) {
            Route::Plain(status, message) => {
                return self.respond(request, build_text_response(status, message));
            }
            Route::Page => (None, Duration::ZERO),
            Route::LongPoll => (None, LONG_POLL_TIMEOUT),
            Route::Answer(answer) => (Some(answer), Duration::MAX),
        };
        let subscription = self.outcome.subscribe();
        if let Some(answer) = answer {
            self.answer_sender.send(answer).ok();
        }
        let response = self.render_page(&request, subscription.wait(timeout).as_ref());
        self.respond(request, response);
    }

    fn route_request(&self, request: &Request) -> Route {
        let origins = get_header_values(request, "Origin");
        let is_same_origin = matches!(
            get_header_values(request, "Host").as_slice(),
            [host] if is_loopback_authority(host) && origins.iter().all(|origin| origin.strip_prefix("http://") == Some(host))
        );
        if !is_same_origin {
            return Route::Plain(
                403,
                "The Host header is not a loopback address, or the Origin header differs from it.",
            );
        }
        let path = request.url().strip_prefix('/').unwrap_or_default();
        let (path_token, action) =
            path.split_once('/').map_or((path, None), |(token, action)| (token, Some(action)));
        let token_equals = |expected: &str| token::constant_time_eq(path_token, expected);
        match (request.method(), action) {
            (Method::Get, None | Some("status")) if token_equals(&self.secret) => Route::Page,
            (Method::Get, None) if token_equals(&self.ticket) => self.use_ticket(),
            (Method::Get, Some("outcome")) if token_equals(&self.secret) => Route::LongPoll,
            (Method::Post, Some(_)) if origins.is_empty() => {
                Route::Plain(403, "The Origin header is missing.")
            }
            (Method::Post, Some("approve")) if token_equals(&self.secret) => Route::Answer(Outcome::Approved),
            (Method::Post, Some("approve-similar"))
                if token_equals(&self.secret) && self.page.offers_grant() =>
            {
                Route::Answer(Outcome::ApprovedSimilar)
            }
            (Method::Post, Some("deny")) if token_equals(&self.secret) => Route::Answer(Outcome::Denied),
            (Method::Post, None) if token_equals(&self.address.key) && !self.outcome.is_set() => {
                match self.write_listing(&get_header_values(request, TERMINAL_HEADER).concat()) {
                    Ok(()) => Route::Plain(204, ""),
                    Err(_) => Route::Plain(403, "That is not a terminal."),
                }
            }
            _ => Route::Plain(404, "There is no such request."),
        }
    }

    fn use_ticket(&self) -> Route {
        if self.is_ticket_used.swap(true, Ordering::SeqCst) {
            return Route::Plain(
                410,
                "This link works once. For another, run this at a terminal: tagout pending",
            );
        }
        Route::Page
    }

    fn write_listing(&self, terminal: &str) -> io::Result<()> {
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mut terminal = File::from(rustix::fs::open(terminal, flags, Mode::empty())?);
        if !terminal.is_terminal() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let (listing, seconds) = (self.listing.replace('\n', "\n  "), self.get_remaining_time().as_secs());
        let entry =
            format!("{listing}\n  {seconds} s left: http://{}/{}\n\n", self.get_authority(), self.secret);
        terminal.write_all(entry.as_bytes())
    }

    fn render_page(&self, request: &Request, outcome: Option<&Outcome>) -> Response {
        let status = self.page.get_status(outcome, self.get_remaining_time());
        let (body, content_type) = if get_header_values(request, "Accept") == [JSON_TYPE] {
            (serde_json::to_string(&status).map_err(|error| error.to_string()), JSON_TYPE)
        } else {
            let view = PageView { page: &self.page, status, secret: &self.secret, nonce: &self.nonce };
            (askama::Template::render(&view).map_err(|error| error.to_string()), "text/html; charset=utf-8")
        };
        match body {
            Ok(body) => with_header(Response::from_data(body), "Content-Type", content_type),
            Err(message) => build_text_response(500, &message),
        }
    }

    /// Sends `response` with the security headers.
    fn respond(&self, request: Request, response: Response) {
        let policy = format!(
            "default-src 'none'; style-src 'nonce-{0}'; script-src 'nonce-{0}'; img-src data:; \
             connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
            self.nonce
        );
        let headers = [
            ("Content-Security-Policy", policy.as_str()),
            ("Cache-Control", "no-store"),
            // Under `no-referrer`, a browser posts a form with `Origin: null`.
            ("Referrer-Policy", "same-origin"),
            ("X-Content-Type-Options", "nosniff"),
            ("Cross-Origin-Opener-Policy", "same-origin"),
        ];
        let response =
            headers.into_iter().fold(response, |response, (name, value)| with_header(response, name, value));
        request.respond(response).ok();
    }

    fn get_authority(&self) -> String {
        format!("127.0.0.1:{}", self.address.port)
    }

    pub fn get_remaining_time(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

/// Any port is accepted, since a forwarder can listen on another one. Any other host name could be DNS rebinding.
fn is_loopback_authority(authority: &str) -> bool {
    let is_port_suffix = |suffix: &str| {
        suffix.is_empty() || suffix.strip_prefix(':').is_some_and(|port| port.parse::<u16>().is_ok())
    };
    LOOPBACK_HOSTS.iter().any(|host| authority.strip_prefix(host).is_some_and(is_port_suffix))
}

fn get_header_values<'a>(request: &'a Request, name: &'static str) -> Vec<&'a str> {
    let named = request.headers().iter().filter(|header| header.field.equiv(name));
    named.map(|header| header.value.as_str()).collect()
}

fn with_header(mut response: Response, name: &str, value: &str) -> Response {
    if let Ok(header) = Header::from_bytes(name, value) {
        response.add_header(header);
    }
    response
}

fn build_text_response(status: u16, message: &str) -> Response {
    Response::from_string(message).with_status_code(status)
}
