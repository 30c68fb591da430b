//! Serves one approval page on loopback until it has an outcome.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::handler::RequestHandler;
use super::page::Page;
use super::request::Outcome;

/// Maximum wait for the outcome to be written to the open tabs. The process may exit right afterwards.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Server {
    pub handler: Arc<RequestHandler>,
    http: Arc<tiny_http::Server>,
    answer_receiver: mpsc::Receiver<Outcome>,
}

impl Server {
    pub fn start(page: Page, listing: String, deadline: Instant) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (answer_sender, answer_receiver) = mpsc::channel();
        let handler = Arc::new(RequestHandler::new(
            page,
            listing,
            listener.local_addr()?.port(),
            deadline,
            answer_sender,
        )?);
        let http = Arc::new(tiny_http::Server::from_listener(listener, None).map_err(io::Error::other)?);
        let server = Self { handler: handler.clone(), http: http.clone(), answer_receiver };
        // One thread per request, so that a stalled client delays neither the user's decision nor the
        // deadline.
        thread::Builder::new().spawn(move || {
            for request in http.incoming_requests() {
                let handler = handler.clone();
                thread::Builder::new().spawn(move || handler.handle_request(request)).ok();
            }
        })?;
        Ok(server)
    }

    /// Waits for the first answer, and returns the outcome that `confirm` maps it to. The page shows that outcome.
    pub fn wait_for_outcome(self, confirm: impl FnOnce(Outcome) -> Outcome) -> Outcome {
        let answer = self.answer_receiver.recv_timeout(self.handler.get_remaining_time());
        let outcome = answer.map_or(Outcome::TimedOut, confirm);
        self.handler.outcome.publish(outcome.clone(), DELIVERY_TIMEOUT);
        outcome
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.http.unblock();
    }
}
