import "./controls.js";
import "./live.js";
import "./timers.js";
