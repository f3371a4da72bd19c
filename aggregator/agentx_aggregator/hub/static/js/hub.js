import "./controls.js";
import "./live.js";
import "./search.js";
import "./timers.js";
